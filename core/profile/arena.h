/* Memory for a tree of messages, freed all at once. Zeroed is empty. */
#ifndef KERNLAP_CORE_PROFILE_ARENA_H
#define KERNLAP_CORE_PROFILE_ARENA_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

struct arena_block;

struct arena {
    struct arena_block *newest;
    bool is_out_of_memory; /* Any of these has returned NULL. */
};

/* Zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t item_bytes);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Initialised. */
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* Also NULL if the bytes are no such message. */
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const void *bytes, size_t size_bytes);

/* Appends to a repeated field of pointers that was empty at first, and grows only by this. */
#define ARENA_APPEND(arena, message, field, item)                                                  \
    arena_append(arena, &(message)->field, &(message)->n_##field, item)

/* False if `item` is NULL, or when out of memory. */
bool arena_append(struct arena *arena, void *items_pointer, size_t *count, const void *item);

void arena_clear(struct arena *arena);

/* Sets an optional number. */
#define SET_FIELD(message, field, value) ((message)->has_##field = true, (message)->field = (value))

#endif
