#include "analysis/base/groups.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HASH_KEYCMP(left, right, bytes) compare_words(left, right, bytes)
#include "core/base/hash.h"

struct group_entry {
    UT_hash_handle hh;
    uint64_t group[];
};

/* Hashes a word at a time, where uthash's own functions take a byte. */
static unsigned hash_key(const char *key, size_t key_bytes)
{
    uint64_t hash = 0, word;

    for (size_t at = 0; at < key_bytes; at += sizeof word) {
        memcpy(&word, key + at, sizeof word);
        hash = ((hash ^ hash >> 29) + word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (unsigned)(hash >> 32);
}

static inline int compare_words(const void *left, const void *right, size_t key_bytes)
{
    uint64_t left_word, right_word;

    for (size_t at = 0; at < key_bytes; at += sizeof left_word) {
        memcpy(&left_word, (const char *)left + at, sizeof left_word);
        memcpy(&right_word, (const char *)right + at, sizeof right_word);
        if (left_word != right_word)
            return left_word < right_word ? -1 : 1;
    }
    return 0;
}

int groups_compare_keys(const void *left, const void *right, size_t key_bytes)
{
    return compare_words(left, right, key_bytes);
}

/* Kept apart, so that finding the last group again saves no registers. */
__attribute__((noinline)) static void *find_or_add(struct groups *groups, const void *initial)
{
    unsigned hash = hash_key(initial, groups->key_bytes);
    struct group_entry *entry;

    HASH_FIND_BYHASHVALUE(hh, groups->entries, initial, groups->key_bytes, hash, entry);
    if (!entry) {
        entry = malloc(sizeof *entry + groups->group_bytes);
        if (!entry)
            return NULL;
        memcpy(entry->group, initial, groups->group_bytes);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, groups->entries, entry->group, groups->key_bytes, hash,
                                    entry);
        if (!HASH_WAS_ADDED(entry)) {
            free(entry);
            return NULL;
        }
    }
    groups->last_found = entry;
    return entry->group;
}

void *groups_get(struct groups *groups, const void *initial)
{
    struct group_entry *entry = groups->last_found;

    if (entry && compare_words(entry->group, initial, groups->key_bytes) == 0)
        return entry->group;
    return find_or_add(groups, initial);
}

void *groups_recall(const struct groups *groups, const void *key)
{
    struct group_entry *entry = groups->last_found;

    return entry && compare_words(entry->group, key, groups->key_bytes) == 0 ? entry->group : NULL;
}

void *groups_next(const struct groups *groups, const void *previous)
{
    struct group_entry *entry = groups->entries;

    if (previous) {
        const void *start = (const char *)previous - offsetof(struct group_entry, group);
        entry = ((const struct group_entry *)start)->hh.next;
    }
    return entry ? entry->group : NULL;
}

size_t groups_count(const struct groups *groups)
{
    return HASH_COUNT(groups->entries);
}

void groups_clear(struct groups *groups)
{
    HASH_FREE_ALL(groups->entries, free);
    groups->last_found = NULL;
}
