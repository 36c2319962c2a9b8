/* Writes any table as HTML that the page's script can sort. */
#ifndef KERNLAP_ANALYSIS_HTML_TABLES_H
#define KERNLAP_ANALYSIS_HTML_TABLES_H

#include "analysis/render/page.h"
#include "analysis/table/table.h"

/* Writes the first rows of the columns that have values. `column_names`, as in "name,count", makes
 * it an excerpt. NULL takes every column, and says so if there are more rows. */
void html_put_table(struct page *page, struct table *table, const char *column_names,
                    size_t row_limit);

#endif
