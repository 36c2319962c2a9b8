#include "core/profile/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_WORDS = 8 << 10 };

struct arena_block {
    struct arena_block *older;
    size_t used_words, capacity_words;
    uint64_t words[];
};

void *arena_array(struct arena *arena, size_t count, size_t item_bytes)
{
    struct arena_block *block = arena->newest;
    bool is_plausible = count < SIZE_MAX / 2 / item_bytes;
    size_t words = count * item_bytes / sizeof(uint64_t) + 1;

    if (!is_plausible || !block || block->capacity_words - block->used_words < words) {
        size_t capacity_words = words > BLOCK_WORDS ? words : BLOCK_WORDS;

        block = is_plausible ? calloc(1, sizeof *block + capacity_words * sizeof(uint64_t)) : NULL;
        if (!block) {
            arena->is_out_of_memory = true;
            return NULL;
        }
        *block = (struct arena_block){arena->newest, 0, capacity_words};
        arena->newest = block;
    }
    block->used_words += words;
    return &block->words[block->used_words - words];
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size_bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_array(arena, size_bytes, 1);
    va_start(arguments, format);
    if (text)
        vsnprintf(text, size_bytes, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_array(arena, 1, descriptor->sizeof_message);

    if (message)
        protobuf_c_message_init(descriptor, message);
    return message;
}

static void *allocate(void *arena, size_t size_bytes)
{
    return arena_array(arena, size_bytes, 1);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const void *bytes, size_t size_bytes)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};

    return protobuf_c_message_unpack(descriptor, &allocator, size_bytes, bytes);
}

bool arena_append(struct arena *arena, void *items_pointer, size_t *count, const void *item)
{
    char *items;

    if (!item)
        return false;
    memcpy(&items, items_pointer, sizeof items);
    if ((*count & (*count - 1)) == 0) { /* The capacity is the next power of two. */
        char *grown = arena_array(arena, *count ? 2 * *count : 1, sizeof item);

        if (!grown)
            return false;
        if (*count)
            memcpy(grown, items, *count * sizeof item);
        items = grown;
        memcpy(items_pointer, &items, sizeof items);
    }
    memcpy(items + (*count)++ * sizeof item, &item, sizeof item);
    return true;
}

void arena_clear(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;

        free(arena->newest);
        arena->newest = older;
    }
    arena->is_out_of_memory = false;
}
