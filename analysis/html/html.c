#include "analysis/html/html.h"

#include <string.h>

#include "analysis/html/charts.h"
#include "analysis/html/document.h"
#include "analysis/html/tables.h"
#include "analysis/render/units.h"

enum { VIEW_ROWS = 2000, SUMMARY_ROWS = 100, SENTENCE_LIMIT = 20 };

static void put_omission(struct page *page, size_t count)
{
    if (count > SENTENCE_LIMIT)
        fprintf(page->out, "<p class=\"warning\">And %zu more, which the text report has.</p>\n",
                count - SENTENCE_LIMIT);
}

void html_write_view(struct page *page, struct table *table, struct table *notices)
{
    const void *row = table_first(notices);

    html_begin(page, table_schema(table)->name);
    for (size_t count = 0; row && count < SENTENCE_LIMIT; count++, row = table_next(notices))
        html_put_element(page, "p", "warning", table_cell(notices, row, "text").text);
    put_omission(page, table_row_count(notices));
    fputs("<section class=\"whole\">\n", page->out);
    html_put_table(page, table, NULL, VIEW_ROWS);
    fputs("</section>\n", page->out);
    html_end(page);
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

/* Folds away each of the summary's tables that `view_names` lists, as in "steps, breakdown". */
static void put_views(struct page *page, const struct summary *summary, const char *view_names)
{
    for (const char *at = view_names; at && *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        for (size_t i = 0; i < SUMMARY_PART_COUNT; i++) {
            struct table *table = summary->tables[i];
            const char *name = table_schema(table)->name;
            if (strncmp(name, at, length) != 0 || name[length] || table_row_count(table) == 0)
                continue;
            fprintf(page->out, "<details><summary>%s (%s)</summary>\n", name,
                    readable_count((int64_t)table_row_count(table)).text);
            html_put_table(page, table, NULL, SUMMARY_ROWS);
            fputs("</details>\n", page->out);
        }
        at += length;
    }
}

static void put_answer(struct page *page, const struct summary *summary, enum question question)
{
    const struct answer *answer = &summary->answers[question];
    bool has_rows = answer->table && table_row_count(answer->table) > 0;
    bool is_in_verdict = question <= QUESTION_LIMIT;

    if (!has_rows && (is_in_verdict || answer->sentences.count == 0))
        return;
    fputs("<section>\n", page->out);
    if (answer->views)
        fprintf(page->out, "<code>--view %s</code>\n", answer->views);
    html_put_element(page, "h2", NULL, answer->topic);
    if (!is_in_verdict)
        put_sentences(page, answer, 0);
    if (has_rows)
        html_put_table(page, answer->table, answer->columns, answer->row_limit);
    put_views(page, summary, answer->views);
    fputs("</section>\n", page->out);
}

static void put_recording(struct page *page, const struct summary *summary)
{
    if (!trace_process_at(summary->trace, 0))
        return;
    fputs("<section><h2>Behind the verdict</h2>\n", page->out);
    put_views(page, summary,
              "limits, ranks, losses, processes, devices, clocks, statuses, overhead");
    fputs("</section>\n", page->out);
}

void html_write_summary(struct page *page, const struct summary *summary)
{
    html_begin(page, summary->headline ? summary->headline : "An empty trace");
    put_sentences(page, &summary->opening, 0);
    put_verdict(page, summary->answers);
    html_put_charts(page, summary->trace, summary->tables[SUMMARY_STEPS]);
    if (summary->is_filtered)
        html_put_element(page, "p", "note",
                         "The filter chooses the charts' steps. It does not apply to what is "
                         "drawn inside the typical step, or to the memory chart.");
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        put_answer(page, summary, (enum question)i);
    put_recording(page, summary);
    html_end(page);
}
