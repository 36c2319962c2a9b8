#include <stdlib.h>
#include <string.h>

#include "core/base/id_map.h"
#include "core/base/sized.h"
#include "core/format/rows.h"
#include "tests/support/unit.h"

static void test_id_map_agrees_with_an_array(void)
{
    enum { IDS = 500 };
    static char values[IDS];
    void *expected[IDS] = {0};
    struct id_map map = {0};
    unsigned seed = 3;
    size_t wrong = 0;

    for (int i = 0; i < 100000; i++) {
        size_t at = (size_t)rand_r(&seed) % IDS;
        uint64_t id = at << (at % 40);

        id = id * IDS + at;
        wrong += id_map_get(&map, id) != expected[at];
        if (rand_r(&seed) % 2) {
            expected[at] = &values[at];
            wrong += !id_map_put(&map, id, expected[at]);
        } else {
            wrong += id_map_take(&map, id) != expected[at];
            expected[at] = NULL;
        }
    }
    CHECK_EQUAL(wrong, 0);
    id_map_clear(&map, NULL);
}

static void test_each_row_has_a_word_for_each_column(void)
{
    CHECK_EQUAL(sizeof(struct launch_row) / 8, klap__launch_columns__descriptor.n_fields - 1);
    CHECK_EQUAL(sizeof(struct completion_row) / 8,
                klap__completion_columns__descriptor.n_fields - 1);
    CHECK_EQUAL(sizeof(struct event_row) / 8, klap__event_columns__descriptor.n_fields - 1);
    CHECK(sizeof(struct launch_row) / 8 <= MAX_ROW_WORDS);
}

static void test_extreme_values_survive_delta_coding(void)
{
    struct completion_row rows[] = {{.id = UINT64_MAX, .start_device_ticks = UINT64_C(1) << 63},
                                    {.id = 1, .seen_host_ticks = INT64_MAX},
                                    {.id = UINT64_C(1) << 63}};
    Klap__CompletionColumns columns = KLAP__COMPLETION_COLUMNS__INIT;
    struct completion_row read = {0};
    struct row_writer writer = {0};
    struct row_reader reader;

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK(ARRAY_PUSH(&writer.rows, &rows[i].id));
    CHECK(row_writer_fill(&writer, &columns.base));
    CHECK_EQUAL(columns.n_note, 0);
    CHECK(row_reader_open(&reader, &columns));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK(row_reader_next(&reader, &read) && memcmp(&read, &rows[i], sizeof read) == 0);
    CHECK(!row_reader_next(&reader, &read));
    columns.n_id--;
    CHECK(!row_reader_open(&reader, &columns));
    row_writer_free(&writer);
}

static void test_a_constant_column_has_one_entry(void)
{
    struct completion_row rows[] = {{.id = 7, .clock = 3, .seen_host_ticks = 5},
                                    {.id = 7, .clock = 3, .seen_host_ticks = 5},
                                    {.id = 7, .clock = 3, .seen_host_ticks = 6}};
    Klap__CompletionColumns columns = KLAP__COMPLETION_COLUMNS__INIT;
    struct completion_row read = {0};
    struct row_writer writer = {0};
    struct row_reader reader;

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK(ARRAY_PUSH(&writer.rows, &rows[i].id));
    CHECK(row_writer_fill(&writer, &columns.base));
    CHECK_EQUAL(columns.n_clock, 1);
    CHECK_EQUAL(columns.n_id, 3);
    CHECK(row_reader_open(&reader, &columns));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK(row_reader_next(&reader, &read) && memcmp(&read, &rows[i], sizeof read) == 0);
    columns.n_id = columns.n_seen_host_ticks = 1;
    CHECK(!row_reader_open(&reader, &columns));
    row_writer_free(&writer);
}

static void test_structs_of_other_versions(void)
{
    size_t older[] = {2 * sizeof(size_t), 5}, newer[] = {4 * sizeof(size_t), 5, 6, 0};
    size_t ours[] = {9, 9, 9};

    CHECK(sized_copy(ours, sizeof ours, older) && ours[1] == 5 && ours[2] == 0);
    CHECK(sized_copy(ours, sizeof ours, newer) && ours[2] == 6);
    newer[3] = 1;
    CHECK(!sized_copy(ours, sizeof ours, newer));
    older[0] = 0;
    CHECK(!sized_copy(ours, sizeof ours, older));
}

int main(void)
{
    return RUN_TESTS(
        TEST(test_id_map_agrees_with_an_array), TEST(test_each_row_has_a_word_for_each_column),
        TEST(test_extreme_values_survive_delta_coding), TEST(test_a_constant_column_has_one_entry),
        TEST(test_structs_of_other_versions));
}
