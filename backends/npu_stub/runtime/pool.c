#include "pool.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "device.h"

#define SMALLEST_CLASS 9
#define CLASS_COUNT 64

static struct simnpu_buffer *live;
static struct simnpu_buffer *unused[CLASS_COUNT];
static struct simnpu_pool_usage usage;

static uint64_t class_bytes(unsigned size_class)
{
    return UINT64_C(1) << size_class;
}

static void set_reserved(uint64_t reserved_bytes)
{
    if (subscriber && reserved_bytes != usage.reserved_bytes)
        subscriber->on_pool_resized(reserved_bytes);
    usage.reserved_bytes = reserved_bytes;
}

static void trim(void)
{
    uint64_t freed_bytes = 0;

    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        while (unused[size_class]) {
            struct simnpu_buffer *block = unused[size_class];

            unused[size_class] = block->next;
            freed_bytes += class_bytes(size_class);
            free(block->data);
            free(block);
        }
    }
    set_reserved(usage.reserved_bytes - freed_bytes);
}

static struct simnpu_buffer *reserve_block(unsigned size_class)
{
    const uint64_t block_bytes = class_bytes(size_class);

    if (usage.reserved_bytes + block_bytes > SIMNPU_MEMORY_BYTES)
        trim();
    if (usage.reserved_bytes + block_bytes > SIMNPU_MEMORY_BYTES)
        return NULL;

    struct simnpu_buffer *block = malloc(sizeof(*block));
    void *data = calloc(1, block_bytes);

    if (!block || !data) {
        free(block);
        free(data);
        return NULL;
    }
    *block = (struct simnpu_buffer){.data = data, .size_class = size_class};
    set_reserved(usage.reserved_bytes + block_bytes);
    return block;
}

static struct simnpu_buffer *take_block(size_t size_bytes)
{
    unsigned size_class = SMALLEST_CLASS;

    while (class_bytes(size_class) < size_bytes)
        size_class++;

    struct simnpu_buffer *block = unused[size_class];

    if (!block)
        return reserve_block(size_class);
    unused[size_class] = block->next;
    return block;
}

static void announce_buffer(const struct simnpu_buffer *buffer, bool is_earlier)
{
    if (subscriber)
        subscriber->on_buffer_created(
            &(struct simnpu_buffer_info){buffer, buffer->size_bytes, is_earlier});
}

enum simnpu_status simnpu_buffer_create(size_t size_bytes, struct simnpu_buffer **out_buffer)
{
    if (!out_buffer)
        return SIMNPU_INVALID;
    *out_buffer = NULL;
    if (size_bytes == 0)
        return SIMNPU_INVALID;
    if (size_bytes > SIMNPU_MEMORY_BYTES)
        return SIMNPU_NO_MEMORY;

    pthread_mutex_lock(&device_lock);
    struct simnpu_buffer *buffer = take_block(size_bytes);
    if (buffer) {
        buffer->size_bytes = size_bytes;
        buffer->references = 1;
        DL_APPEND(live, buffer);
        usage.allocated_bytes += size_bytes;
        announce_buffer(buffer, false);
    }
    pthread_mutex_unlock(&device_lock);
    *out_buffer = buffer;
    return buffer ? SIMNPU_OK : SIMNPU_NO_MEMORY;
}

void buffer_retain(struct simnpu_buffer *buffer)
{
    if (buffer)
        buffer->references++;
}

void buffer_release(struct simnpu_buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    DL_DELETE(live, buffer);
    LL_PREPEND(unused[buffer->size_class], buffer);
    usage.allocated_bytes -= buffer->size_bytes;
    if (subscriber)
        subscriber->on_buffer_released(buffer);
}

void simnpu_buffer_destroy(struct simnpu_buffer *buffer)
{
    pthread_mutex_lock(&device_lock);
    buffer_release(buffer);
    pthread_mutex_unlock(&device_lock);
}

void simnpu_pool_trim(void)
{
    pthread_mutex_lock(&device_lock);
    trim();
    pthread_mutex_unlock(&device_lock);
}

struct simnpu_pool_usage simnpu_pool_usage_get(void)
{
    pthread_mutex_lock(&device_lock);
    const struct simnpu_pool_usage now = usage;
    pthread_mutex_unlock(&device_lock);
    return now;
}

void pool_announce(void)
{
    if (usage.reserved_bytes)
        subscriber->on_pool_resized(usage.reserved_bytes);
    for (const struct simnpu_buffer *buffer = live; buffer; buffer = buffer->next)
        announce_buffer(buffer, true);
}

void pool_forget_parent(void)
{
    live = NULL;
    memset(unused, 0, sizeof(unused));
    usage = (struct simnpu_pool_usage){0};
}
