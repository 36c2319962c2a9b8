#include "core/base/id_map.h"

#include <stdlib.h>

static size_t home_of(const struct id_map *map, uint64_t id)
{
    return (size_t)((id * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - __builtin_ctzll(map->capacity)));
}

static struct id_entry *probe(const struct id_map *map, uint64_t id)
{
    size_t at = home_of(map, id);

    while (map->slots[at].value && map->slots[at].id != id)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
    return map->count ? probe(map, id)->value : NULL;
}

static bool grow(struct id_map *map)
{
    struct id_map grown = {.capacity = map->capacity ? map->capacity * 2 : 16, .count = map->count};

    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *probe(&grown, map->slots[i].id) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool id_map_put(struct id_map *map, uint64_t id, void *value)
{
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct id_entry *slot = probe(map, id);
    map->count += !slot->value;
    *slot = (struct id_entry){id, value};
    return true;
}

void *id_map_obtain(struct id_map *map, uint64_t id, size_t size)
{
    void *value = id_map_get(map, id);

    if (value)
        return value;
    value = calloc(1, size);
    if (value && id_map_put(map, id, value))
        return value;
    free(value);
    return NULL;
}

void *id_map_take(struct id_map *map, uint64_t id)
{
    struct id_entry *slot = map->count ? probe(map, id) : NULL;

    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    /* Moves back each entry that a probe would otherwise no longer reach. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask)
        if (((at - home_of(map, map->slots[at].id)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

static int compare_ids(const void *left, const void *right)
{
    const struct id_entry *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

struct id_entry *id_map_sorted(const struct id_map *map)
{
    struct id_entry *entries = calloc(map->count + 1, sizeof *entries);
    size_t count = 0;

    if (!entries)
        return NULL;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            entries[count++] = map->slots[i];
    qsort(entries, count, sizeof *entries, compare_ids);
    return entries;
}

void id_map_clear(struct id_map *map, void (*release)(void *))
{
    for (size_t i = 0; release && i < map->capacity; i++)
        if (map->slots[i].value)
            release(map->slots[i].value);
    free(map->slots);
    *map = (struct id_map){0};
}
