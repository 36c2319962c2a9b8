/* Maps 64-bit ids to pointers, without an allocation per entry. Zeroed is empty. */
#ifndef KERNLAP_CORE_BASE_ID_MAP_H
#define KERNLAP_CORE_BASE_ID_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_entry {
    uint64_t id;
    void *value; /* NULL in an empty slot. */
};

struct id_map {
    struct id_entry *slots;
    size_t capacity, count;
};

void *id_map_get(const struct id_map *map, uint64_t id);

/* Replaces any earlier value. False when out of memory. */
bool id_map_put(struct id_map *map, uint64_t id, void *value);

/* Returns the value, or a new zeroed one of `size` bytes. NULL when out of memory. */
void *id_map_obtain(struct id_map *map, uint64_t id, size_t size);

/* Removes the value and returns it. */
void *id_map_take(struct id_map *map, uint64_t id);

/* Returns the `count` entries in rising order of id, for the caller to free. NULL when out of
 * memory. */
struct id_entry *id_map_sorted(const struct id_map *map);

/* `release` gets each value, unless it is NULL. */
void id_map_clear(struct id_map *map, void (*release)(void *));

#endif
