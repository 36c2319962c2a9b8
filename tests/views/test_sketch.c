#include "analysis/base/sketch.h"
#include "analysis/base/sorter.h"
#include "tests/support/unit.h"
#include "tests/views/random.h"

static int compare(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void test_percentiles_are_within_one_percent(void)
{
    for (int round = 0; round < 200; round++) {
        struct sketch sketch = {0};
        int64_t values[500];
        int count = 1 + random_below(500), spread = 1 + random_below(50);
        for (int i = 0; i < count; i++) {
            values[i] = (int64_t)random_below(4096) << random_below(spread);
            REQUIRE(sketch_add(&sketch, values[i]));
        }
        qsort(values, (size_t)count, sizeof *values, compare);

        CHECK_EQUAL(sketch_percentile(&sketch, 0), values[0]);
        CHECK_EQUAL(sketch_percentile(&sketch, 100), values[count - 1]);
        for (int percent = 1; percent < 100; percent++) {
            int rank = (percent * count + 99) / 100;
            double exact = (double)values[rank - 1];
            CHECK_BETWEEN(sketch_percentile(&sketch, percent), exact * 0.99, exact * 1.01);
        }
        sketch_clear(&sketch);
    }
}

static void test_absent_values_are_ignored_and_extremes_fit(void)
{
    struct sketch sketch = {0};

    REQUIRE(sketch_add(&sketch, KLAP_NONE));
    CHECK_EQUAL(sketch_percentile(&sketch, 50), KLAP_NONE);
    REQUIRE(sketch_add(&sketch, 0) && sketch_add(&sketch, INT64_MAX));
    REQUIRE(sketch_add(&sketch, INT64_MAX));
    CHECK_BETWEEN(sketch_percentile(&sketch, 50), 0.99 * (double)INT64_MAX, INT64_MAX);
    sketch_clear(&sketch);
}

int main(void)
{
    return RUN_TESTS(TEST(test_percentiles_are_within_one_percent),
                     TEST(test_absent_values_are_ignored_and_extremes_fit));
}
