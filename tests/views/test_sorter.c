#include <string.h>

#include "analysis/base/sorter.h"
#include "tests/support/unit.h"
#include "tests/views/random.h"

struct record {
    int key, arrival;
};

static int compare(const void *left, const void *right, void *user)
{
    (void)user;
    return COMPARE(((const struct record *)left)->key, ((const struct record *)right)->key);
}

static struct sorter *filled(int count, size_t memory_bytes)
{
    struct sorter *sorter =
        sorter_create(&(struct sorter_options){sizeof(struct record), compare, NULL, memory_bytes});

    REQUIRE(sorter);
    for (int i = 0; i < count; i++)
        sorter_add(sorter, &(struct record){random_below(50), i});
    return sorter;
}

static void check_sorted(struct sorter *sorter, int count)
{
    struct record previous = {-1, -1};
    int64_t seen = 0, arrivals = 0, misplaced = 0;

    for (const struct record *record; (record = sorter_next(sorter)); seen++) {
        misplaced += record->key < previous.key ||
                     (record->key == previous.key && record->arrival <= previous.arrival);
        arrivals += record->arrival;
        previous = *record;
    }
    CHECK_EQUAL(misplaced, 0);
    CHECK_EQUAL(seen, count);
    CHECK_EQUAL(arrivals, (int64_t)count * (count - 1) / 2);
    CHECK(!sorter_next(sorter));
    CHECK_EQUAL(sorter_status(sorter, NULL), KLAP_OK);
}

static void test_any_count_sorts_stably_in_any_memory_and_rewinds(void)
{
    for (int round = 0; round < 200; round++) {
        int count = round < 20 ? round : random_below(2000);
        struct sorter *sorter = filled(count, (size_t)1 << random_below(17));
        sorter_next(sorter);
        sorter_rewind(sorter);
        check_sorted(sorter, count);
        sorter_rewind(sorter);
        check_sorted(sorter, count);
        sorter_destroy(sorter);
    }
}

static void test_an_unusable_directory_is_an_error_that_names_it(void)
{
    struct klap_error error = {""};

    setenv("TMPDIR", "/dev/null/missing", 1);
    struct sorter *sorter = filled(100, 64);
    CHECK(!sorter_next(sorter));
    CHECK_EQUAL(sorter_status(sorter, &error), KLAP_IO_ERROR);
    CHECK(strstr(error.message, "/dev/null/missing") && strstr(error.message, "TMPDIR"));
    sorter_destroy(sorter);
}

int main(void)
{
    return RUN_TESTS(TEST(test_any_count_sorts_stably_in_any_memory_and_rewinds),
                     TEST(test_an_unusable_directory_is_an_error_that_names_it));
}
