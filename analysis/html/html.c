#include "analysis/html/html.h"

#include "analysis/html/document.h"
#include "analysis/html/tables.h"

enum { VIEW_ROWS = 2000, SUMMARY_ROWS = 100, NOTICE_LIMIT = 20 };

static void put_notices(struct page *page, struct table *notices)
{
    const void *row = table_first(notices);

    for (size_t count = 0; row && count < NOTICE_LIMIT; count++, row = table_next(notices))
        html_put_element(page, "p", "warning", table_cell(notices, row, "text").text);
    if (row)
        html_put_element(page, "p", "warning", "There are more: see --view notices.");
}

void html_write_view(struct page *page, struct table *table, struct table *notices)
{
    html_begin(page, table_schema(table)->name);
    put_notices(page, notices);
    fputs("<section class=\"whole\">\n", page->out);
    html_put_table(page, table, NULL, VIEW_ROWS);
    fputs("</section>\n", page->out);
    html_end(page);
}

void html_write_summary(struct page *page, const struct summary *summary)
{
    html_begin(page, "Summary");
    for (size_t i = 0; i < SUMMARY_PART_COUNT; i++)
        html_put_table(page, summary->tables[i], NULL, SUMMARY_ROWS);
    html_end(page);
}
