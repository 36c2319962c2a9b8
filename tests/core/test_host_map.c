#include <stdlib.h>

#include "core/timeline/host_map.h"
#include "tests/support/unit.h"

enum { SAMPLE_ERROR_NS = 25, TICKS_PER_SAMPLE = 52000000 };

static int64_t true_ns(uint64_t ticks)
{
    return 777 + (int64_t)((double)ticks / 2.596095);
}

static void add_noisy_sample(struct host_map *map, uint64_t ticks, unsigned *seed)
{
    Klap__HostSample sample = KLAP__HOST_SAMPLE__INIT;

    sample.host_ticks = ticks;
    sample.time_ns = true_ns(ticks) + rand_r(seed) % 21 - 10;
    sample.error_ns = SAMPLE_ERROR_NS;
    CHECK(host_map_add(map, &sample));
}

static void test_an_hour_is_bounded_final_and_small(void)
{
    enum { SAMPLES = 180000 };
    static int64_t first_seen_ns[SAMPLES];
    struct host_map map = {0};
    unsigned seed = 1;
    size_t moved = 0, outside = 0;

    add_noisy_sample(&map, 0, &seed);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        add_noisy_sample(&map, (i + 1) * TICKS_PER_SAMPLE, &seed);
        first_seen_ns[i] = host_map_ns(&map, i * TICKS_PER_SAMPLE + 12345, NULL);
    }
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint64_t ticks = i * TICKS_PER_SAMPLE + 12345;
        int64_t error_ns, time_ns = host_map_ns(&map, ticks, &error_ns);

        moved += time_ns != first_seen_ns[i];
        outside += llabs(time_ns - true_ns(ticks)) > error_ns || error_ns > 2 * SAMPLE_ERROR_NS;
    }
    CHECK_EQUAL(moved, 0);
    CHECK_EQUAL(outside, 0);
    CHECK_BETWEEN(map.knots.count, 2, 200);
    free(map.knots.items);
}

static void test_the_bound_grows_past_the_last_sample(void)
{
    struct host_map map = {0};
    unsigned seed = 2;
    uint64_t ticks = UINT64_C(100) * TICKS_PER_SAMPLE;
    int64_t error_ns;

    add_noisy_sample(&map, 0, &seed);
    add_noisy_sample(&map, TICKS_PER_SAMPLE, &seed);
    int64_t time_ns = host_map_ns(&map, ticks, &error_ns);
    CHECK_BETWEEN(time_ns - true_ns(ticks), -error_ns, error_ns);
    CHECK_BETWEEN(error_ns, 100 * SAMPLE_ERROR_NS, 300 * SAMPLE_ERROR_NS);
    free(map.knots.items);
}

int main(void)
{
    return RUN_TESTS(TEST(test_an_hour_is_bounded_final_and_small),
                     TEST(test_the_bound_grows_past_the_last_sample));
}
