#include "bench/support/rounds.h"

#include <stdio.h>
#include <stdlib.h>

double bench_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

void rounds_add(struct rounds *rounds, double value)
{
    if (rounds->count < MAX_ROUNDS)
        rounds->values[rounds->count++] = value;
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

void rounds_print(const char *name, const char *unit, const struct rounds *rounds)
{
    struct rounds sorted = *rounds;
    size_t count = sorted.count;

    if (count == 0) {
        printf("%s: no round counted\n", name);
        return;
    }
    qsort(sorted.values, count, sizeof *sorted.values, compare_values);
    printf("%s: %.2f %s (%.2f to %.2f, %zu rounds)\n", name,
           (sorted.values[(count - 1) / 2] + sorted.values[count / 2]) / 2, unit, sorted.values[0],
           sorted.values[count - 1], count);
}

void rounds_print_ratio(const char *name, const struct rounds *rounds, const struct rounds *floor)
{
    struct rounds ratios = {.count = 0};

    for (size_t i = 0; i < rounds->count && i < floor->count; i++)
        rounds_add(&ratios, rounds->values[i] / floor->values[i]);
    rounds_print(name, "x", &ratios);
}
