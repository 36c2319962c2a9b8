#include "analysis/export/sheet.h"

#include <inttypes.h>

#include "core/timeline/timeline.h"

struct sheet_row {
    int64_t kind, number; /* The number is a tid or a queue's id. */
    const char *device, *pool, *model;

    struct row row; /* Is new until it has a name. */
    struct counter counter;
};

void sheet_init(struct sheet *out_sheet, const struct timeline_process *process,
                struct string_pool *strings)
{
    *out_sheet = (struct sheet){
        .process = {.source = process},
        .strings = strings,
        .rows = GROUPS_OF(struct sheet_row, model),
    };
}

static struct sheet_row *get_row(struct sheet *sheet, struct sheet_row *key)
{
    key->row.track.process = &sheet->process;
    key->row.track.kind = (enum track_kind)key->kind;
    return groups_get(&sheet->rows, key);
}

static struct row *if_named(struct sheet_row *row)
{
    return row && row->row.track.name ? &row->row : NULL;
}

static void describe_thread(const struct sheet *sheet, int64_t tid, struct track *track)
{
    const struct timeline_process *process = sheet->process.source;

    track->name = timeline_thread_name(process->timeline, tid);
    if (!track->name)
        track->name = tid == process->pid ? "main" : "thread";
    if (track->kind == TRACK_REPORTED)
        track->name =
            string_pool_format(sheet->strings, "%s %" PRId64 " (reported spans)", track->name, tid);
    else /* Viewers take the thread whose tid is the pid for the main one. */
        track->tid = tid == process->pid ? sheet->process.pid : tid;
}

struct row *sheet_thread(struct sheet *sheet, enum track_kind kind, int64_t tid)
{
    struct sheet_row *row = get_row(sheet, &(struct sheet_row){.kind = kind, .number = tid});

    if (row && !row->row.track.name)
        describe_thread(sheet, tid, &row->row.track);
    return if_named(row);
}

static void describe_queue(const struct sheet *sheet, const struct timeline_queue *queue,
                           struct track *track)
{
    track->device = queue->device->id;
    track->name = string_pool_format(
        sheet->strings, "%s: %s%s", queue->device->name, queue->name,
        track->kind == TRACK_UNTIMED ? " (no device times; shown at launch)" : "");
}

struct row *sheet_queue(struct sheet *sheet, enum track_kind kind,
                        const struct timeline_queue *queue)
{
    struct sheet_row *row = get_row(sheet, &(struct sheet_row){.kind = kind, .number = queue->id});

    if (row && !row->row.track.name)
        describe_queue(sheet, queue, &row->row.track);
    return if_named(row);
}

struct row *sheet_notes(struct sheet *sheet)
{
    struct sheet_row key = {.kind = TRACK_NOTES, .row.track.name = "Losses and notices"};

    return if_named(get_row(sheet, &key));
}

struct counter *sheet_memory(struct sheet *sheet, const char *device, const char *pool,
                             const char *model)
{
    struct sheet_row key = {.kind = TRACK_MEMORY, .device = device, .pool = pool, .model = model};
    struct sheet_row *row = get_row(sheet, &key);

    if (row && !row->row.track.name) {
        row->counter.row = &row->row;
        row->row.track.name = string_pool_format(
            sheet->strings, "Memory %s%s%s%s on %s%s", model ? "of " : "reserved",
            model ? model : "", pool ? " in " : "", pool ? pool : "", device,
            sheet->process.source->memory_is_incomplete ? " (incomplete)" : "");
    }
    return if_named(row) ? &row->counter : NULL;
}

void sheet_finish(struct sheet *sheet, const struct canvas *canvas)
{
    for (struct sheet_row *row = NULL; (row = groups_next(&sheet->rows, row));)
        row_finish(&row->row, canvas);
}

void sheet_clear(struct sheet *sheet)
{
    for (struct sheet_row *row = NULL; (row = groups_next(&sheet->rows, row));)
        row_clear(&row->row);
    groups_clear(&sheet->rows);
}
