#include "tests/vulkan/odd_clock.h"

#include <stdatomic.h>
#include <time.h>

#define RATE 1.0002

static _Atomic int64_t wrap_ns;

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t odd_clock_now_ns(void)
{
    return read_ns(CLOCK_MONOTONIC_RAW);
}

int64_t odd_clock_true_ns(uint64_t lavapipe_ns)
{
    int64_t narrowest_ns = INT64_MAX, offset_ns = 0;

    /* Any one try may be interrupted. */
    for (int i = 0; i < 8; i++) {
        int64_t before_ns = odd_clock_now_ns();
        int64_t slewed_ns = read_ns(CLOCK_MONOTONIC);
        int64_t width_ns = odd_clock_now_ns() - before_ns;

        if (width_ns < narrowest_ns) {
            narrowest_ns = width_ns;
            offset_ns = before_ns + width_ns / 2 - slewed_ns;
        }
    }
    return (int64_t)lavapipe_ns + offset_ns;
}

void odd_clock_wrap_at(int64_t true_ns)
{
    atomic_compare_exchange_strong(&wrap_ns, &(int64_t){0}, true_ns);
}

uint64_t odd_clock_ticks(int64_t true_ns)
{
    const uint64_t range = UINT64_C(1) << ODD_VALID_BITS;

    return (uint64_t)((double)range + (double)(true_ns - wrap_ns) * RATE / ODD_PERIOD_NS) % range;
}
