/* Statistics for benchmarks that interleave their cases in rounds, so that a ratio is taken between
 * neighbours in time. */
#ifndef KERNLAP_BENCH_SUPPORT_ROUNDS_H
#define KERNLAP_BENCH_SUPPORT_ROUNDS_H

#include <stddef.h>
#include <time.h>

enum { MAX_ROUNDS = 101 };

/* Zeroed is empty. */
struct rounds {
    double values[MAX_ROUNDS];
    size_t count;
};

double bench_clock_ns(clockid_t clock);

/* Values past MAX_ROUNDS are ignored. */
void rounds_add(struct rounds *rounds, double value);

/* Prints "name: median unit (lowest to highest, N rounds)". */
void rounds_print(const char *name, const char *unit, const struct rounds *rounds);

/* The same for each round's value over that of `floor`, with the unit "x". */
void rounds_print_ratio(const char *name, const struct rounds *rounds, const struct rounds *floor);

#endif
