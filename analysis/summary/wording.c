#include "analysis/summary/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/trace_origin.h"

__attribute__((format(printf, 2, 0))) static const char *
pooled(struct writer *writer, const char *format, va_list arguments)
{
    const char *text = NULL;
    char *draft;

    if (vasprintf(&draft, format, arguments) >= 0) {
        text = string_pool_add(trace_strings(writer->summary->trace), draft);
        free(draft);
    }
    writer->is_out_of_memory |= !text;
    return text ? text : "";
}

const char *phrase(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = pooled(writer, format, arguments);
    va_end(arguments);
    return text;
}

void say(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct sentence sentence = {pooled(writer, format, arguments), false};
    va_end(arguments);
    writer->is_out_of_memory |= !ARRAY_PUSH(&writer->answer->sentences, sentence);
}

void say_warning(struct writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct sentence sentence = {pooled(writer, format, arguments), true};
    va_end(arguments);
    writer->is_out_of_memory |= !ARRAY_PUSH(&writer->answer->sentences, sentence);
}

const char *counted(struct writer *writer, int64_t count, const char *noun)
{
    return phrase(writer, "%s %s%s", readable_count(count).text, noun, count == 1 ? "" : "s");
}

const char *moment(struct writer *writer, int64_t time_ns)
{
    return phrase(
        writer, "%s",
        readable_duration(elapsed_ns(trace_origin_ns(writer->summary->trace), time_ns)).text);
}

void show_top(struct writer *writer, struct table *table, const char *columns, size_t row_limit)
{
    if (table_row_count(table) == 0)
        return;
    writer->answer->table = table;
    writer->answer->columns = columns;
    writer->answer->row_limit = row_limit;
}

bool column_varies(struct table *table, const char *column)
{
    return table_varies(table, schema_column(table_schema(table), column, strlen(column)));
}

const char *text_or(struct cursor at, const char *column, const char *fallback)
{
    const char *text = text_in(at, column);

    return text ? text : fallback;
}

bool has_text(struct cursor at, const char *column, const char *text)
{
    const char *actual = text_in(at, column);

    return actual && strcmp(actual, text) == 0;
}
