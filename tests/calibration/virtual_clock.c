#include "tests/calibration/virtual_clock.h"

#include <math.h>

uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

double random_between(uint64_t *seed, double low, double high)
{
    return low + (high - low) * (double)(random_bits(seed) >> 11) * 0x1p-53;
}

int64_t random_scale(uint64_t *seed, int64_t low, int64_t high)
{
    return llround(exp(random_between(seed, log((double)low), log((double)high))));
}

/* The nominal time that the counter has counted since `first_ns`. */
static double counted_ns(const struct virtual_clock *clock, int64_t host_ns)
{
    double elapsed_ns = (double)(host_ns - clock->first_ns);
    double ns = elapsed_ns + elapsed_ns * clock->drift_ppm * 1e-6;

    if (clock->wander_ppm > 0) {
        double radians_per_ns = 2 * M_PI / (clock->wander_period_s * 1e9);

        ns += clock->wander_ppm * 1e-6 * sin(radians_per_ns * elapsed_ns) / radians_per_ns;
    }
    return clock->step_ns && host_ns >= clock->step_ns ? ns + (double)clock->jump_ns : ns;
}

uint64_t virtual_clock_read(const struct virtual_clock *clock, int64_t host_ns)
{
    bool was_reset = clock->reset_ns && host_ns >= clock->reset_ns;
    double ns = counted_ns(clock, host_ns) - (was_reset ? counted_ns(clock, clock->reset_ns) : 0);
    double step_ticks = fmax(1, round(clock->spec.resolution_ns / clock->spec.period_ns));
    int64_t ticks = (int64_t)(floor(ns / clock->spec.period_ns / step_ticks) * step_ticks);

    return ((was_reset ? 0 : clock->first_ticks) + (uint64_t)ticks) &
           UINT64_MAX >> (64 - clock->spec.valid_bits);
}

struct virtual_clock virtual_clock_random(uint64_t *seed)
{
    struct virtual_clock clock = {0};

    clock.spec.period_ns = 1e9 / (double)random_scale(seed, 19200000, 2000000000);
    clock.spec.valid_bits = random_bits(seed) % 2 ? 32 : 32 + random_bits(seed) % 33;
    /* Every other counter is about to wrap. */
    clock.first_ticks = random_bits(seed);
    if (clock.first_ticks % 2)
        clock.first_ticks = -(uint64_t)(random_between(seed, 0, 1e9) / clock.spec.period_ns);
    clock.first_ns = random_scale(seed, SECONDS, 10000 * HOURS);
    clock.drift_ppm = random_between(seed, -500, 500);
    clock.wander_period_s = (double)random_scale(seed, 1, 100);
    clock.wander_ppm = random_between(seed, 0, 0.999) * CLOCK_MAX_WANDER_PPM_PER_S *
                       clock.wander_period_s / (2 * M_PI);
    return clock;
}
