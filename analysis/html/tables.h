/* Writes any table as HTML that the page's script can sort. */
#ifndef KERNLAP_ANALYSIS_HTML_TABLES_H
#define KERNLAP_ANALYSIS_HTML_TABLES_H

#include "analysis/render/page.h"
#include "analysis/table/table.h"

/* Writes the first rows, and says so if there are more. Columns are named as in "name,count", or
 * NULL for all. Those without a value are left out. */
void html_put_table(struct page *page, struct table *table, const char *column_names,
                    size_t row_limit);

#endif
