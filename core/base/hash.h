/* uthash, set up never to exit. Entries name their handle `hh`. */
#ifndef KERNLAP_CORE_BASE_HASH_H
#define KERNLAP_CORE_BASE_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* False after a HASH_ADD that ran out of memory. */
#define HASH_WAS_ADDED(entry) ((entry)->hh.tbl != NULL)

/* Empties a table and passes each entry to `release`. */
#define HASH_FREE_ALL(head, release)                                                               \
    do {                                                                                           \
        __typeof__(head) hash_entry = (head);                                                      \
        HASH_CLEAR(hh, head);                                                                      \
        while (hash_entry) {                                                                       \
            __typeof__(head) hash_next = hash_entry->hh.next;                                      \
            release(hash_entry);                                                                   \
            hash_entry = hash_next;                                                                \
        }                                                                                          \
    } while (0)

#endif
