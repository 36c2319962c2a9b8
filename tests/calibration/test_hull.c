/* Time and memory stay linear because a window keeps few of its samples. */
#include "calibration/hull.h"
#include "tests/calibration/virtual_clock.h"
#include "tests/support/unit.h"

#include <stdlib.h>

enum { LIMITS = 200000 };

#define WANDER (CLOCK_MAX_WANDER_PPM_PER_S * 1e-15)

/* Half a second of lower limits, up to `jitter_ns` below a line. */
static void check_hull(double jitter_ns)
{
    static struct point limits[LIMITS];
    struct hull hull = {0};
    uint64_t seed = 1;
    double most_excess_ns = 0;

    for (int i = 0; i < LIMITS; i++) {
        double ticks = 2500.0 * i;

        limits[i] =
            (struct point){ticks, floor(ticks * 1.0002 - random_between(&seed, 0, jitter_ns))};
        REQUIRE(hull_add(&hull, limits[i], 1, WANDER));
    }
    CHECK_BETWEEN(hull.count, 2, 200);
    const struct point *left = hull.points;
    for (int i = 0; i < LIMITS; i++) {
        left += left[1].ticks < limits[i].ticks;
        most_excess_ns =
            greater(most_excess_ns, limits[i].ns - interpolate(left[0], left[1], limits[i].ticks));
    }
    CHECK_BETWEEN(most_excess_ns, 0, 0.01);
    free(hull.points);
}

static void test_few_limits_imply_all(void)
{
    check_hull(0);
    check_hull(1000);
    check_hull(1e7);
}

int main(void)
{
    return RUN_TESTS(TEST(test_few_limits_imply_all));
}
