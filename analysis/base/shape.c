#include "analysis/base/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/timeline/timeline.h"

struct draft {
    FILE *stream;
    char *text;
    size_t length;
};

static bool draft_open(struct draft *draft)
{
    draft->stream = open_memstream(&draft->text, &draft->length);
    return draft->stream != NULL;
}

static bool draft_close(struct draft *draft, struct string_pool *pool, const char **out_text)
{
    bool is_whole = !ferror(draft->stream);

    if (fclose(draft->stream) == 0 && is_whole)
        *out_text = string_pool_add(pool, draft->text);
    free(draft->text);
    return *out_text != NULL;
}

static void print_dims(FILE *out, const Klap__Tensor *tensor)
{
    fputc('[', out);
    for (size_t i = 0; i < tensor->n_dims; i++)
        fprintf(out, "%s%" PRId64, i ? "," : "", tensor->dims[i]);
    fputc(']', out);
}

bool shape_of_tensor(struct string_pool *pool, const Klap__Tensor *tensor, const char **out_text)
{
    struct draft draft;

    *out_text = NULL;
    if (!draft_open(&draft))
        return false;
    print_dims(draft.stream, tensor);
    return draft_close(&draft, pool, out_text);
}

bool shape_of_work(struct string_pool *pool, const uint64_t size[3], const char **out_text)
{
    size_t rank = size[2] ? 3 : size[1] ? 2 : size[0] ? 1 : 0;
    char text[sizeof "[,,]" + 3 * sizeof "18446744073709551615"], *end = text;

    *out_text = NULL;
    if (rank == 0)
        return true;
    for (size_t i = 0; i < rank; i++)
        end += sprintf(end, "%c%" PRIu64, i ? ',' : '[', size[i]);
    *end++ = ']';
    *out_text = string_pool_add_bytes(pool, text, (size_t)(end - text));
    return *out_text != NULL;
}

bool shapes_of_task(struct string_pool *pool, const struct timeline_task *task,
                    const char **out_text)
{
    struct draft draft = {0};

    *out_text = NULL;
    for (size_t i = 0; i < task->record_count; i++) {
        const Klap__Record *record = task->records[i];
        if (record->body_case != KLAP__RECORD__BODY_TENSORS)
            continue;
        for (size_t k = 0; k < record->tensors->n_tensors; k++) {
            const Klap__Tensor *tensor = record->tensors->tensors[k];
            const char *dtype = timeline_name(task->process->timeline, tensor->dtype);
            if (draft.stream)
                fputc(' ', draft.stream);
            else if (!draft_open(&draft))
                return false;
            fputs(dtype ? dtype : "", draft.stream);
            print_dims(draft.stream, tensor);
        }
    }
    return !draft.stream || draft_close(&draft, pool, out_text);
}
