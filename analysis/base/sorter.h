/* Sorts any number of fixed-size records in bounded memory.
 *
 * What does not fit goes to a nameless file in TMPDIR. Records come back bit for bit, so they may
 * hold pointers to pooled text, processes and queues. Equal records keep their order. */
#ifndef KERNLAP_ANALYSIS_BASE_SORTER_H
#define KERNLAP_ANALYSIS_BASE_SORTER_H

#include <kernlap/kernlap.h>

/* -1, 0 or 1, without overflow. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

struct sorter_options {
    size_t record_bytes;
    /* Runs beside sorter_add(), so what it reads must not change. */
    int (*compare)(const void *left, const void *right, void *user);
    void *user;
    size_t memory_bytes; /* 0: 32 MiB. */
};

struct sorter;

/* Returns NULL when out of memory. */
struct sorter *sorter_create(const struct sorter_options *options);
void sorter_destroy(struct sorter *sorter);

/* Copies the record. A failure is kept for sorter_status(). */
void sorter_add(struct sorter *sorter, const void *record);

/* Returns the next record, valid until the next call, or NULL at the end or after a failure. The
 * first call ends the adding. */
const void *sorter_next(struct sorter *sorter);

/* Makes sorter_next() start again from the first record. */
void sorter_rewind(struct sorter *sorter);

/* Ask once sorter_next() has given NULL. */
enum klap_status sorter_status(const struct sorter *sorter, struct klap_error *out_error);

#endif
