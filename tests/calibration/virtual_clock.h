/* A device counter on virtual time, whose true times are known, and seeded random numbers. */
#ifndef KERNLAP_TESTS_CALIBRATION_VIRTUAL_CLOCK_H
#define KERNLAP_TESTS_CALIBRATION_VIRTUAL_CLOCK_H

#include "calibration/clock_fit.h"

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECONDS (1000 * MS)
#define HOURS (3600 * SECONDS)

struct virtual_clock {
    struct clock_spec spec;
    uint64_t first_ticks; /* What it reads at `first_ns`. */
    int64_t first_ns;
    double drift_ppm;
    double wander_ppm; /* The rate swings by this much, as a sine of the next period. */
    double wander_period_s;
    int64_t reset_ns; /* When it restarts from zero, or 0. */
    int64_t step_ns;  /* When it jumps by the next amount, or 0. */
    int64_t jump_ns;
};

uint64_t virtual_clock_read(const struct virtual_clock *clock, int64_t host_ns);

/* 19.2 MHz to 2 GHz, 32 to 64 bits, up to 500 ppm of drift, and up to the assumed wander. */
struct virtual_clock virtual_clock_random(uint64_t *seed);

uint64_t random_bits(uint64_t *seed);
double random_between(uint64_t *seed, double low, double high);

/* Each order of magnitude is as likely as the others. */
int64_t random_scale(uint64_t *seed, int64_t low, int64_t high);

#endif
