#include "analysis/html/html.h"

#include "analysis/html/charts.h"
#include "analysis/html/document.h"
#include "analysis/html/tables.h"

enum { VIEW_ROWS = 2000, SUMMARY_ROWS = 100, SENTENCE_LIMIT = 20 };

static void put_omission(struct page *page, size_t count)
{
    if (count > SENTENCE_LIMIT)
        fprintf(page->out, "<p class=\"warning\">And %zu more, which the text report has.</p>\n",
                count - SENTENCE_LIMIT);
}

void html_write_view(struct page *page, struct table *table, struct table *notices)
{
    const void *row = notices ? table_first(notices) : NULL;

    html_begin(page, table_schema(table)->name);
    for (size_t count = 0; row && count < SENTENCE_LIMIT; count++, row = table_next(notices))
        html_put_element(page, "p", "warning", table_cell(notices, row, "text").text);
    put_omission(page, notices ? table_row_count(notices) : 0);
    fputs("<section class=\"whole\">\n", page->out);
    html_put_table(page, table, NULL, VIEW_ROWS);
    fputs("</section>\n", page->out);
    html_end(page);
}

void html_write_table(struct page *page, struct table *table)
{
    html_write_view(page, table, NULL);
}

static void put_sentences(struct page *page, const struct answer *answer, size_t first)
{
    for (size_t i = first; i < answer->sentences.count && i < SENTENCE_LIMIT; i++) {
        const struct sentence *sentence = &answer->sentences.items[i];
        html_put_element(page, "p", sentence->is_warning ? "warning" : NULL, sentence->text);
    }
    put_omission(page, answer->sentences.count);
}

/* The verdict, above the sentences that say what it rests on. */
static void put_verdict(struct page *page, const struct answer *answers)
{
    const struct answer *limit = &answers[QUESTION_LIMIT];

    fputs("<section class=\"verdict\">\n", page->out);
    if (limit->sentences.count > 0)
        html_put_element(page, "p", "lead", limit->sentences.items[0].text);
    fputs("<dl>\n", page->out);
    for (const struct answer *answer = answers; answer <= limit; answer++) {
        size_t first = answer == limit;
        if (answer->sentences.count <= first)
            continue;
        html_put_element(page, "dt", NULL, answer->topic);
        fputs("<dd>", page->out);
        put_sentences(page, answer, first);
        fputs("</dd>\n", page->out);
    }
    fputs("</dl></section>\n", page->out);
}

static void put_answer(struct page *page, const struct answer *answer, bool with_sentences)
{
    bool has_rows = answer->table && table_row_count(answer->table) > 0;

    if (!has_rows && (!with_sentences || answer->sentences.count == 0))
        return;
    fputs("<section>\n", page->out);
    if (answer->views)
        fprintf(page->out, "<code>--view %s</code>\n", answer->views);
    html_put_element(page, "h2", NULL, answer->topic);
    if (with_sentences)
        put_sentences(page, answer, 0);
    if (has_rows)
        html_put_table(page, answer->table, answer->columns, SUMMARY_ROWS);
    fputs("</section>\n", page->out);
}

static void put_recording(struct page *page, const struct summary *summary)
{
    static const enum summary_part parts[] = {SUMMARY_LOSSES, SUMMARY_PROCESSES, SUMMARY_DEVICES,
                                              SUMMARY_CLOCKS, SUMMARY_STATUSES};

    if (!trace_process_at(summary->trace, 0))
        return;
    fputs("<section><h2>The recording</h2>\n", page->out);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct table *table = summary->tables[parts[i]];
        if (table_row_count(table) == 0)
            continue;
        fprintf(page->out, "<details><summary>%s</summary>\n", table_schema(table)->name);
        html_put_table(page, table, NULL, SUMMARY_ROWS);
        fputs("</details>\n", page->out);
    }
    fputs("</section>\n", page->out);
}

void html_write_summary(struct page *page, const struct summary *summary)
{
    html_begin(page, summary->headline ? summary->headline : "An empty trace");
    put_sentences(page, &summary->opening, 0);
    put_verdict(page, summary->answers);
    html_put_charts(page, summary->trace, summary->tables[SUMMARY_STEPS]);
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        put_answer(page, &summary->answers[i], i > QUESTION_LIMIT);
    put_recording(page, summary);
    html_end(page);
}
