#include "core/recorder/control.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/recorder/state.h"
#include "core/recorder/worker.h"

enum { CATALOG_BATCH_BYTES = 1 << 20, DRAIN_PATIENCE_NS = 20000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool holder_may_wait;

static struct sink *chunk_sink;
static struct chunk *chunk;

static struct catalog_copy catalog;
static uint64_t description_count;
static atomic_bool catalog_is_behind;

void control_lock(void)
{
    pthread_mutex_lock(&lock);
    holder_may_wait = true;
}

bool control_try_lock(void)
{
    if (!worker_lock(&lock, DRAIN_PATIENCE_NS))
        return false;
    holder_may_wait = false;
    return true;
}

void control_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool control_is_free_within(int64_t limit_ns)
{
    return worker_lock(&lock, limit_ns) && pthread_mutex_unlock(&lock) == 0;
}

static struct entry_head *reserve(struct sink *sink, uint32_t size)
{
    if (chunk_sink != sink)
        chunk = NULL;
    chunk_sink = sink;
    if (chunk && !chunk_room(chunk, size)) {
        chunk_seal(chunk);
        chunk = NULL;
    }
    if (!chunk)
        chunk = sink_take_chunk(sink, true, holder_may_wait);
    return chunk ? chunk_room(chunk, size) : NULL;
}

static bool append(struct sink *sink, const Klap__Record *record, size_t packed_bytes)
{
    uint32_t size = packed_entry_size(packed_bytes);
    struct entry_head *head = size ? reserve(sink, size) : NULL;

    if (!head)
        return false;
    *head = (struct entry_head){ENTRY_PACKED, size, record_pack(record, (uint8_t *)(head + 1))};
    chunk_publish(chunk, head, size);
    return true;
}

bool control_write(const Klap__Record *record, enum loss loss)
{
    struct sink *sink = recorder.sink;

    if (sink && append(sink, record, record_packed_size(record)))
        return true;
    loss_add(loss, 1);
    return false;
}

static size_t last_batch_end(const struct catalog_copy *copy)
{
    return copy->batch_ends.count ? copy->batch_ends.items[copy->batch_ends.count - 1] : 0;
}

void control_describe(Klap__Record *record)
{
    struct sink *sink = recorder.sink;

    record->description = ++description_count;
    size_t size = record_packed_size(record);
    if (size > MAX_BATCH_BYTES / 2) {
        loss_add(LOSS_HUGE_RECORD, 1);
        return;
    }
    if (!ARRAY_RESERVE(&catalog.bytes, size) || !ARRAY_RESERVE(&catalog.batch_ends, 1)) {
        loss_add(LOSS_OUT_OF_MEMORY, 1);
        return;
    }
    catalog.bytes.count += record_pack(record, catalog.bytes.items + catalog.bytes.count);
    if (catalog.bytes.count - last_batch_end(&catalog) >= CATALOG_BATCH_BYTES)
        catalog.batch_ends.items[catalog.batch_ends.count++] = catalog.bytes.count;
    if (sink && !append(sink, record, size))
        catalog_is_behind = true;
}

bool control_catalog_is_behind(void)
{
    return catalog_is_behind;
}

void control_catalog_set_behind(void)
{
    catalog_is_behind = true;
}

static void catalog_copy_free(struct catalog_copy *copy)
{
    free(copy->bytes.items);
    free(copy->batch_ends.items);
    *copy = (struct catalog_copy){0};
}

bool control_copy_catalog(struct catalog_copy *out_copy)
{
    *out_copy = (struct catalog_copy){0};
    catalog_is_behind = !ARRAY_RESERVE(&out_copy->bytes, catalog.bytes.count + 1) ||
                        !ARRAY_RESERVE(&out_copy->batch_ends, catalog.batch_ends.count + 1);
    if (catalog_is_behind) {
        catalog_copy_free(out_copy);
        return false;
    }
    for (size_t i = 0; i < catalog.batch_ends.count; i++)
        out_copy->batch_ends.items[out_copy->batch_ends.count++] = catalog.batch_ends.items[i];
    if (catalog.bytes.count > last_batch_end(&catalog))
        out_copy->batch_ends.items[out_copy->batch_ends.count++] = catalog.bytes.count;
    if (catalog.bytes.count)
        memcpy(out_copy->bytes.items, catalog.bytes.items, catalog.bytes.count);
    return true;
}

int catalog_copy_write(struct catalog_copy *copy, struct drain *drain)
{
    size_t begin = 0;
    int failure = 0;

    for (size_t i = 0; i < copy->batch_ends.count && !failure; i++) {
        failure = drain_packed(drain, copy->bytes.items + begin, copy->batch_ends.items[i] - begin);
        begin = copy->batch_ends.items[i];
    }
    if (failure)
        catalog_is_behind = true;
    catalog_copy_free(copy);
    return failure;
}
