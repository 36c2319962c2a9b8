#include "backends/common/handle_map.h"
#include "tests/support/unit.h"

#include <pthread.h>
#include <stdlib.h>

enum { HANDLES = 500, STEPS = 100000 };

static char values[HANDLES];

static bool is_odd(void *value, void *user)
{
    (void)user;
    return ((char *)value - values) % 2;
}

static void test_map_agrees_with_an_array(void)
{
    struct handle_map map = {0};
    void *expected[HANDLES] = {0};
    unsigned seed = 1, wrong = 0;

    for (int step = 0; step < STEPS; step++) {
        uint64_t i = rand_r(&seed) % HANDLES;

        if (rand_r(&seed) % 2) {
            expected[i] = &values[i];
            wrong += !handle_map_put(&map, i * i * 64, &values[i]);
        } else {
            wrong += handle_map_remove(&map, i * i * 64) != expected[i];
            expected[i] = NULL;
        }
    }
    handle_map_remove_if(&map, is_odd, NULL);
    for (uint64_t i = 0; i < HANDLES; i++)
        wrong += handle_map_get(&map, i * i * 64) != (i % 2 ? NULL : expected[i]);
    CHECK_EQUAL(wrong, 0);
    handle_map_destroy(&map);
}

static atomic_bool has_churned;

static void *churn(void *map)
{
    for (uint64_t i = 1; i <= STEPS; i++) {
        handle_map_put(map, i * i, &values[1]);
        if (i > HANDLES)
            handle_map_remove(map, (i - HANDLES) * (i - HANDLES));
    }
    has_churned = true;
    return NULL;
}

static void test_lookup_is_right_while_others_come_and_go(void)
{
    struct handle_map map = {0};
    pthread_t writer;
    unsigned wrong = 0;

    REQUIRE(handle_map_put(&map, 2, &values[0]));
    REQUIRE(pthread_create(&writer, NULL, churn, &map) == 0);
    while (!has_churned)
        wrong += handle_map_get(&map, 2) != &values[0] || handle_map_get(&map, 3);
    pthread_join(writer, NULL);
    CHECK_EQUAL(wrong, 0);
    handle_map_destroy(&map);
}

int main(void)
{
    return RUN_TESTS(TEST(test_map_agrees_with_an_array),
                     TEST(test_lookup_is_right_while_others_come_and_go));
}
