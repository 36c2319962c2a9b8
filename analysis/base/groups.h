/* A hash table of structs whose leading fields are their key.
 *
 * Key fields are pointers and 64-bit integers, so that no padding lies between them. Text in a key
 * must be pooled or static, since it is compared by address. */
#ifndef KERNLAP_ANALYSIS_BASE_GROUPS_H
#define KERNLAP_ANALYSIS_BASE_GROUPS_H

#include <stddef.h>

struct group_entry;

struct groups {
    size_t group_bytes, key_bytes;
    struct group_entry *entries;
    struct group_entry *last_found;
};

/* An empty table of `type`, whose key is its fields up to and including `last_key_field`. */
#define GROUPS_OF(type, last_key_field)                                                            \
    {                                                                                              \
        sizeof(type), offsetof(type, last_key_field) + 8, NULL, NULL                               \
    }

/* Returns the group with the key of `initial`; a new one is a copy of `initial`. It stays at its
 * address. NULL when out of memory. */
void *groups_get(struct groups *groups, const void *initial);

/* The group that was last returned, if it has the key fields at `key`, or NULL. This spares the
 * making of a large `initial`. */
void *groups_recall(const struct groups *groups, const void *key);

/* Walks the groups in the order in which they were made: NULL gives the first, and ends the walk.
 */
void *groups_next(const struct groups *groups, const void *previous);

/* An order with no meaning, but one that brings equal keys together. */
int groups_compare_keys(const void *left, const void *right, size_t key_bytes);

size_t groups_count(const struct groups *groups);
void groups_clear(struct groups *groups);

#endif
