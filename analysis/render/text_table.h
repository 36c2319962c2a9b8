/* Writes any table for people: aligned, in readable units, and no wider than the page. */
#ifndef KERNLAP_ANALYSIS_RENDER_TEXT_TABLE_H
#define KERNLAP_ANALYSIS_RENDER_TEXT_TABLE_H

#include "analysis/render/page.h"
#include "analysis/table/table.h"

/* Leaves out columns that have no value. If the rest is too wide, it drops details, shortens text
 * and at last drops other columns, and then says which are missing. */
void render_text(struct page *page, struct table *table);

/* The same for the first rows of some columns, named as in "name,count". It says nothing more. */
void render_text_excerpt(struct page *page, struct table *table, const char *column_names,
                         size_t row_limit);

#endif
