#include "analysis/export/sheet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/timeline/timeline.h"

struct row_key {
    uint64_t kind, parts[3];
};

struct sheet_row {
    struct row_key key;
    struct row row;
    struct counter counter;
    UT_hash_handle hh;
};

static struct sheet_row *find_row(struct sheet *sheet, const struct row_key *key)
{
    struct sheet_row *found;

    HASH_FIND(hh, sheet->rows, key, sizeof *key, found);
    return found;
}

static struct sheet_row *add_row(struct sheet *sheet, const struct row_key *key, const char *name)
{
    struct sheet_row *added = name ? calloc(1, sizeof *added) : NULL;

    if (!added)
        return NULL;
    added->key = *key;
    added->row.track = (struct track){
        .process = &sheet->process, .kind = (enum track_kind)key->kind, .name = name};
    added->counter.row = &added->row;
    HASH_ADD(hh, sheet->rows, key, sizeof *key, added);
    if (HASH_WAS_ADDED(added))
        return added;
    free(added);
    return NULL;
}

static const char *thread_name(const struct sheet *sheet, enum track_kind kind, int64_t tid)
{
    const struct timeline_process *process = sheet->process.source;
    const char *name = timeline_thread_name(process->timeline, tid);

    if (!name)
        name = tid == process->pid ? "main" : "thread";
    if (kind == TRACK_REPORTED)
        return string_pool_format(sheet->strings, "%s %" PRId64 " (reported spans)", name, tid);
    return name;
}

struct row *sheet_thread(struct sheet *sheet, enum track_kind kind, int64_t tid)
{
    struct row_key key = {kind, {(uint64_t)tid}};
    struct sheet_row *row = find_row(sheet, &key);

    if (row)
        return &row->row;
    row = add_row(sheet, &key, thread_name(sheet, kind, tid));
    if (!row)
        return NULL;
    /* Viewers take the thread whose tid is the pid for the main one. */
    if (kind == TRACK_THREAD)
        row->row.track.tid = tid == sheet->process.source->pid ? sheet->process.pid : tid;
    return &row->row;
}

static const char *queue_name(const struct sheet *sheet, enum track_kind kind,
                              const struct timeline_queue *queue)
{
    const struct timeline_device *device = queue->device;
    bool needs_label = device->is_simulated && !strcasestr(device->name, "simulated");

    return string_pool_format(sheet->strings, "%s%s: %s%s", device->name,
                              needs_label ? " (simulated)" : "", queue->name,
                              kind == TRACK_UNTIMED ? " (no device times; shown at launch)" : "");
}

struct row *sheet_queue(struct sheet *sheet, enum track_kind kind,
                        const struct timeline_queue *queue)
{
    struct row_key key = {kind, {queue->id}};
    struct sheet_row *row = find_row(sheet, &key);

    if (row)
        return &row->row;
    row = add_row(sheet, &key, queue_name(sheet, kind, queue));
    if (!row)
        return NULL;
    row->row.track.device = queue->device->id;
    return &row->row;
}

struct row *sheet_notes(struct sheet *sheet)
{
    struct row_key key = {TRACK_NOTES, {0}};
    struct sheet_row *row = find_row(sheet, &key);

    if (!row)
        row = add_row(sheet, &key, "Losses and notices");
    return row ? &row->row : NULL;
}

static const char *memory_name(const struct sheet *sheet, const char *device, const char *pool,
                               const char *model)
{
    return string_pool_format(sheet->strings, "Memory %s%s%s%s on %s%s", model ? "of " : "reserved",
                              model ? model : "", pool ? " in " : "", pool ? pool : "", device,
                              sheet->process.source->memory_is_incomplete ? " (incomplete)" : "");
}

struct counter *sheet_memory(struct sheet *sheet, const char *device, const char *pool,
                             const char *model)
{
    struct row_key key = {TRACK_MEMORY, {(uintptr_t)device, (uintptr_t)pool, (uintptr_t)model}};
    struct sheet_row *row = find_row(sheet, &key);

    if (!row)
        row = add_row(sheet, &key, memory_name(sheet, device, pool, model));
    return row ? &row->counter : NULL;
}

void sheet_finish(struct sheet *sheet, const struct canvas *canvas)
{
    for (struct sheet_row *row = sheet->rows; row; row = row->hh.next)
        row_finish(&row->row, canvas);
}

static void free_row(struct sheet_row *row)
{
    row_clear(&row->row);
    free(row);
}

void sheet_clear(struct sheet *sheet)
{
    HASH_FREE_ALL(sheet->rows, free_row);
}
