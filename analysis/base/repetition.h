/* Finds the stretch that repeats in a sequence of symbols. */
#ifndef KERNLAP_ANALYSIS_BASE_REPETITION_H
#define KERNLAP_ANALYSIS_BASE_REPETITION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FEWEST_REPEATS = 3 };

/* The symbols from `begin` up to `end` repeat every `period`, which is 0 if nothing does. */
struct repetition {
    size_t period, begin, end;
};

/* Finds the longest stretch of FEWEST_REPEATS or more periods that passes through one of the
 * points that divide the sequence in eighths, and its shortest period. False when out of memory. */
bool repetition_find(const uint64_t *symbols, size_t count, struct repetition *out_repetition);

/* Finds the occurrences of a pattern, without overlap, in symbols that come one by one. */
struct matcher {
    uint64_t *pattern;
    size_t *borders; /* For each length, the longest shorter prefix that is also its suffix. */
    size_t length, matched;
};

/* Copies the pattern, which is not empty. False when out of memory; clear the matcher even so. */
bool matcher_start(const uint64_t *pattern, size_t length, struct matcher *out_matcher);
void matcher_clear(struct matcher *matcher);

/* True if the symbol completes an occurrence. */
bool matcher_feed(struct matcher *matcher, uint64_t symbol);

#endif
