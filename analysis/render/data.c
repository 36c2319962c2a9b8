#include "analysis/render/data.h"

#include <inttypes.h>

#include <kernlap/backend.h>

#include "analysis/base/text.h"

struct dialect {
    text_converter *convert;
    const char *absent;
    const char *row_start, *row_end, *row_separator;
    bool is_json;
};

/* False when out of memory. */
static bool put_cell(FILE *out, const struct dialect *dialect, struct text_cache *texts,
                     const struct column *column, const void *row)
{
    struct cell cell = column_cell(column, row);
    const char *text = dialect->absent;

    switch (cell.kind) {
    case CELL_INTEGER:
        fprintf(out, "%" PRId64, cell.integer);
        return true;
    case CELL_REAL:
        fprintf(out, "%.15g", cell.real);
        return true;
    case CELL_FLAG:
        text = cell.integer ? "true" : "false";
        break;
    case CELL_TEXT:
        text = dialect->is_json && column->type == COLUMN_LIST ? cell.text
                                                               : text_cache_get(texts, cell.text);
        break;
    case CELL_ABSENT:
        break;
    }
    if (text)
        fputs_unlocked(text, out);
    return text != NULL;
}

static enum klap_status put_rows(FILE *out, const struct dialect *dialect, struct table *table,
                                 struct klap_error *out_error)
{
    const struct schema *schema = table_schema(table);
    struct text_cache texts = {.convert = dialect->convert};
    const char *separator = "";
    bool has_memory = true;

    for (const void *row = table_first(table); row && has_memory && !ferror_unlocked(out);
         row = table_next(table)) {
        fputs_unlocked(separator, out);
        fputs_unlocked(dialect->row_start, out);
        for (size_t i = 0; i < schema->column_count; i++) {
            if (i > 0)
                putc_unlocked(',', out);
            if (dialect->is_json) {
                putc_unlocked('"', out);
                fputs_unlocked(schema->columns[i].name, out);
                fputs_unlocked("\":", out);
            }
            has_memory &= put_cell(out, dialect, &texts, &schema->columns[i], row);
        }
        fputs_unlocked(dialect->row_end, out);
        separator = dialect->row_separator;
    }
    text_cache_clear(&texts);
    return has_memory ? table_status(table, out_error)
                      : klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory");
}

enum klap_status render_csv(FILE *out, struct table *table, struct klap_error *out_error)
{
    static const struct dialect csv = {text_to_csv, "", "", "\n", "", false};
    const struct schema *schema = table_schema(table);

    for (size_t i = 0; i < schema->column_count; i++)
        fprintf(out, "%s%c", schema->columns[i].name, i + 1 < schema->column_count ? ',' : '\n');
    return put_rows(out, &csv, table, out_error);
}

enum klap_status render_json(FILE *out, struct table *table, struct klap_error *out_error)
{
    static const struct dialect json = {text_to_json, "null", "\n{", "}", ",", true};

    fputc('[', out);
    enum klap_status status = put_rows(out, &json, table, out_error);
    if (status == KLAP_OK)
        fputs(table_row_count(table) ? "\n]\n" : "]\n", out);
    return status;
}
