#include "analysis/summary/formats.h"

#include "analysis/render/data.h"
#include "analysis/render/text_table.h"

enum { INDENT = 2 };

/* Each warning gets a line of its own, after the rest. */
static void write_answer(struct page *page, struct string_pool *strings,
                         const struct answer *answer)
{
    const struct sentence *sentences = answer->sentences.items;
    const char *text = "";

    if (answer->sentences.count == 0 && !answer->table)
        return;
    for (size_t i = 0; text && i < answer->sentences.count; i++)
        if (!sentences[i].is_warning)
            text = string_pool_format(strings, "%s%s ", text, sentences[i].text);
    if (!page_check(page, text))
        return;
    page->label = answer->topic;
    page_say(page, STYLE_PLAIN, "%s[%s]", text, answer->views);
    page->indent = INDENT;
    for (size_t i = 0; i < answer->sentences.count; i++)
        if (sentences[i].is_warning)
            page_say(page, STYLE_WARNING, "%s", sentences[i].text);
    if (answer->table)
        render_text_excerpt(page, answer->table, answer->columns, answer->row_limit);
    page->indent = 0;
}

void summary_write_text(struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < summary->opening.sentences.count; i++)
        page_say(page, STYLE_WARNING, "%s", summary->opening.sentences.items[i].text);
    if (summary->headline)
        page_say(page, STYLE_HEADING, "%s", summary->headline);
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        write_answer(page, trace_strings(summary->trace), &summary->answers[i]);
    if (summary->headline)
        page_say(page, STYLE_FAINT, "For more, add --view and a name from the brackets.");
}

struct row {
    const char *topic, *text, *views;
    bool is_warning;
};

static const struct column columns[] = {
    COLUMN(TEXT, topic),
    COLUMN(TEXT, text),
    COLUMN(FLAG, is_warning),
    COLUMN(TEXT, views),
};

static void write_member(struct page *page, char opening, struct table *table)
{
    if (page->status != KLAP_OK)
        return;
    fprintf(page->out, "%c\"%s\":", opening, table_schema(table)->name);
    page->status = render_json(page->out, table, &page->error);
}

void summary_write_json(struct page *page, const struct summary *summary)
{
    static const struct schema schema = SCHEMA("answers", "");
    struct table *sentences;

    page->status = table_create(&schema, &sentences, &page->error);
    for (size_t i = 0; sentences && i < QUESTION_COUNT; i++) {
        const struct answer *answer = &summary->answers[i];
        for (size_t k = 0; k < answer->sentences.count; k++)
            table_add(sentences,
                      &(struct row){answer->topic, answer->sentences.items[k].text, answer->views,
                                    answer->sentences.items[k].is_warning});
    }
    write_member(page, '{', sentences);
    for (size_t i = 0; i < SUMMARY_PART_COUNT; i++)
        write_member(page, ',', summary->tables[i]);
    fputs("}\n", page->out);
    table_destroy(sentences);
}
