/* The simulated runtime by itself, without kernlap. */
#include <math.h>
#include <simnpu_profiler.h>
#include <time.h>

#include "tests/support/unit.h"

#define MS INT64_C(1000000)

static const struct simnpu_task_options blocking = {.is_blocking = true};
static const struct simnpu_clock_config plain_clock = {
    .frequency_hz = 1000000000, .counter_bits = 64, .wander_period_ns = 1};

static struct simnpu_stream *stream;
static struct simnpu_task_record records[64];
static size_t record_count, reset_callback_count;
static uint64_t last_tag;

/* ---- A subscriber that only tags ---- */

static uint64_t on_stream_created(void)
{
    return 1;
}

static uint64_t on_launch_begin(const struct simnpu_launch_info *info)
{
    (void)info;
    return ++last_tag;
}

static void on_launch_end(void)
{
}

static void on_reset(void)
{
    reset_callback_count++;
}

static void on_buffer_created(const struct simnpu_buffer_info *info)
{
    (void)info;
}

static void on_buffer_released(const struct simnpu_buffer *buffer)
{
    (void)buffer;
}

static void on_pool_resized(uint64_t reserved_bytes)
{
    (void)reserved_bytes;
}

static bool on_wait_begin(const char *function, uint64_t stream_tag)
{
    (void)function;
    (void)stream_tag;
    return false;
}

static void keep_record(const struct simnpu_task_record *record)
{
    records[record_count++] = *record;
}

static void subscribe(const struct simnpu_clock_config *clock)
{
    static const struct simnpu_profiler profiler = {
        .on_stream_created = on_stream_created,
        .on_buffer_created = on_buffer_created,
        .on_buffer_released = on_buffer_released,
        .on_pool_resized = on_pool_resized,
        .on_launch_begin = on_launch_begin,
        .on_launch_end = on_launch_end,
        .on_wait_begin = on_wait_begin,
        .on_wait_end = on_launch_end,
        .on_clock_reset_begin = on_reset,
        .on_clock_reset_end = on_reset,
    };

    record_count = reset_callback_count = last_tag = 0;
    simnpu_profiler_subscribe(&profiler, clock);
}

/* ---- Helpers ---- */

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static struct simnpu_buffer *new_buffer(size_t size_bytes)
{
    struct simnpu_buffer *buffer;

    REQUIRE(simnpu_buffer_create(size_bytes, &buffer) == SIMNPU_OK);
    return buffer;
}

static void start_busy(struct simnpu_stream *on, int64_t duration_ns,
                       struct simnpu_task_options options)
{
    const struct simnpu_operator op = {.type = SIMNPU_BUSY, .duration_ns = duration_ns};

    REQUIRE(simnpu_launch(on, &op, &options) == SIMNPU_OK);
}

/* Runs one operator with this clock and returns its record. */
static struct simnpu_task_record time_busy(const struct simnpu_clock_config *clock,
                                           int64_t duration_ns)
{
    subscribe(clock);
    start_busy(stream, duration_ns, blocking);
    simnpu_records_flush(keep_record);
    REQUIRE(record_count == 1);
    return records[0];
}

/* ---- Work ---- */

static void test_softmax_survives_large_inputs(void)
{
    float values[] = {1000, 1000 + 1.0986123f}; /* They differ by ln 3. */
    struct simnpu_buffer *buffer = new_buffer(sizeof(values));
    const struct simnpu_operator op = {
        .type = SIMNPU_SOFTMAX, .input = buffer, .output = buffer, .channels = 2, .side = 1};

    CHECK_EQUAL(simnpu_copy_to_device(stream, buffer, values, sizeof(values), NULL), SIMNPU_OK);
    CHECK_EQUAL(simnpu_launch(stream, &op, NULL), SIMNPU_OK);
    CHECK_EQUAL(simnpu_copy_to_host(stream, values, buffer, sizeof(values), &blocking), SIMNPU_OK);
    CHECK_BETWEEN(values[0], 0.2499, 0.2501);
    CHECK_BETWEEN(values[1], 0.7499, 0.7501);
    simnpu_buffer_destroy(buffer);
}

static void test_tasks_that_would_overrun_are_refused(void)
{
    struct simnpu_buffer *small = new_buffer(16), *large = new_buffer(4096);
    const struct simnpu_operator fits = {
        SIMNPU_DENSE, .input = large,   .output = large, .channels = 2,
        .side = 2,    .weights = large, .bias = large,   .output_channels = 5,
    };
    struct simnpu_operator op = fits;
    struct simnpu_buffer **buffers[] = {&op.input, &op.output, &op.weights, &op.bias};
    char data[17];

    CHECK_EQUAL(simnpu_launch(stream, &fits, &blocking), SIMNPU_OK);
    for (size_t i = 0; i < 4; i++, op = fits) {
        *buffers[i] = small;
        CHECK_EQUAL(simnpu_launch(stream, &op, NULL), SIMNPU_TOO_SMALL);
        *buffers[i] = NULL;
        CHECK_EQUAL(simnpu_launch(stream, &op, NULL), SIMNPU_INVALID);
    }
    op.channels = op.side = 1u << 31; /* Their product wraps to 0. */
    CHECK_EQUAL(simnpu_launch(stream, &op, NULL), SIMNPU_TOO_SMALL);
    CHECK_EQUAL(simnpu_launch(NULL, &fits, NULL), SIMNPU_INVALID);
    CHECK_EQUAL(simnpu_copy_to_host(stream, data, small, 17, NULL), SIMNPU_TOO_SMALL);
    CHECK_EQUAL(simnpu_copy_on_device(stream, large, NULL, 1, NULL), SIMNPU_INVALID);
    simnpu_buffer_destroy(small);
    simnpu_buffer_destroy(large);
}

static void test_an_event_orders_two_streams(void)
{
    struct simnpu_stream *other;
    struct simnpu_true_times first, second;
    struct simnpu_event event;

    REQUIRE(simnpu_stream_create(&other) == SIMNPU_OK);
    start_busy(other, 20 * MS, (struct simnpu_task_options){.out_true_times = &first});
    CHECK_EQUAL(simnpu_event_record(other, &event), SIMNPU_OK);
    CHECK_EQUAL(simnpu_stream_wait_event(stream, event), SIMNPU_OK);
    start_busy(stream, 0, (struct simnpu_task_options){true, &second});
    CHECK(simnpu_event_has_passed(event));
    simnpu_stream_destroy(other);
    CHECK(simnpu_event_has_passed(event));
    CHECK_EQUAL(first.end_ns - first.start_ns, 20 * MS);
    CHECK(first.end_ns <= second.start_ns);
}

/* ---- Memory ---- */

static void check_usage(uint64_t allocated_bytes, uint64_t reserved_bytes)
{
    CHECK_EQUAL(simnpu_pool_usage_get().allocated_bytes, allocated_bytes);
    CHECK_EQUAL(simnpu_pool_usage_get().reserved_bytes, reserved_bytes);
}

static void test_the_pool_reuses_blocks_until_trimmed(void)
{
    struct simnpu_buffer *buffer;

    simnpu_pool_trim();
    simnpu_buffer_destroy(new_buffer(3000));
    check_usage(0, 4096);
    buffer = new_buffer(4000);
    check_usage(4000, 4096);
    simnpu_buffer_destroy(buffer);
    simnpu_pool_trim();
    check_usage(0, 0);
    CHECK_EQUAL(simnpu_buffer_create(SIZE_MAX, &buffer), SIMNPU_NO_MEMORY);
    CHECK(buffer == NULL);
}

static void test_a_buffer_outlives_the_tasks_that_use_it(void)
{
    const int sent = 42, other = 7;
    struct simnpu_buffer *buffer = new_buffer(sizeof(int));
    struct simnpu_stream *second;
    int received = 0;

    REQUIRE(simnpu_stream_create(&second) == SIMNPU_OK);
    simnpu_copy_to_device(stream, buffer, &sent, sizeof(int), &blocking);
    start_busy(stream, 20 * MS, (struct simnpu_task_options){0});
    simnpu_copy_to_host(stream, &received, buffer, sizeof(int), NULL);
    simnpu_buffer_destroy(buffer);
    buffer = new_buffer(sizeof(int));
    simnpu_copy_to_device(second, buffer, &other, sizeof(int), &blocking);
    simnpu_stream_synchronize(stream);
    CHECK_EQUAL(received, sent);
    simnpu_buffer_destroy(buffer);
    simnpu_stream_destroy(second);
    CHECK_EQUAL(simnpu_pool_usage_get().allocated_bytes, 0);
}

/* ---- Each fault of the clock is really there ---- */

static void test_frequency_drift_and_offset(void)
{
    struct simnpu_clock_config clock = plain_clock;

    clock.frequency_hz = 200000000;
    clock.drift_ppm = -500;
    clock.offset_ns = 3600000 * MS;
    const struct simnpu_task_record record = time_busy(&clock, 10 * MS);

    CHECK_BETWEEN(record.end_ticks - record.start_ticks, 1999000 - 1, 1999000 + 1);
    CHECK_BETWEEN(record.start_ticks, 3600 * 2e8, 3900 * 2e8);
}

static void test_the_counter_wraps(void)
{
    struct simnpu_clock_config clock = plain_clock;

    clock.counter_bits = 16;
    const struct simnpu_task_record record = time_busy(&clock, 65536 * 3 + 1000);

    CHECK(record.start_ticks < 65536 && record.end_ticks < 65536);
    CHECK_BETWEEN((record.end_ticks - record.start_ticks) % 65536, 999, 1001);
}

static void test_wander_swings_the_rate(void)
{
    struct simnpu_clock_config clock = plain_clock;
    int64_t widest_ticks = 0;

    clock.wander_ppb = 10000000;
    clock.wander_period_ns = 2 * MS;
    subscribe(&clock);
    for (int i = 0; i < 20; i++)
        start_busy(stream, 1 * MS, blocking);
    simnpu_records_flush(keep_record);
    for (size_t i = 0; i < record_count; i++)
        widest_ticks =
            fmax(widest_ticks, fabs(records[i].end_ticks - records[i].start_ticks - 1e6));
    /* Half a period gains at most 1% of 2 ms over pi. */
    CHECK_BETWEEN(widest_ticks, 100, 2e4 / M_PI + 2);
}

static void test_a_read_takes_its_latency(void)
{
    struct simnpu_clock_config clock = plain_clock;

    clock.read_latency_ns = 2 * MS;
    subscribe(&clock);
    const int64_t before_ns = now_ns();

    simnpu_clock_read();
    CHECK(now_ns() - before_ns >= 2 * MS);
}

static void test_a_reset_restarts_the_counter_once(void)
{
    struct simnpu_clock_config clock = plain_clock;

    clock.offset_ns = 3600000 * MS;
    clock.reset_after_ns = 1 * MS;
    subscribe(&clock);
    for (int i = 0; i < 3; i++)
        start_busy(stream, 1 * MS, blocking);
    simnpu_records_collect(keep_record);
    CHECK(records[1].start_ticks < records[0].start_ticks);
    CHECK(records[1].end_ticks <= records[2].start_ticks);
    CHECK_EQUAL(reset_callback_count, 2);
}

static void test_late_and_shuffled_records_all_arrive(void)
{
    struct simnpu_clock_config clock = plain_clock;
    uint64_t seen_tags = 0;
    size_t swap_count = 0;

    clock.completion_delay_ns = INT64_MAX / 4;
    clock.shuffles_completions = true;
    subscribe(&clock);
    for (int i = 0; i < 32; i++)
        start_busy(stream, 0, blocking);
    simnpu_records_collect(keep_record);
    CHECK_EQUAL(record_count, 0);
    simnpu_records_flush(keep_record);
    for (size_t i = 0; i < record_count; i++) {
        seen_tags |= UINT64_C(1) << (records[i].task_tag - 1);
        swap_count += i > 0 && records[i].task_tag < records[i - 1].task_tag;
    }
    CHECK_EQUAL(record_count, 32);
    CHECK_EQUAL(seen_tags, UINT32_MAX);
    CHECK(swap_count > 0);
}

int main(void)
{
    if (simnpu_stream_create(&stream) != SIMNPU_OK)
        return 1;

    const int status = RUN_TESTS(
        TEST(test_softmax_survives_large_inputs), TEST(test_tasks_that_would_overrun_are_refused),
        TEST(test_an_event_orders_two_streams), TEST(test_the_pool_reuses_blocks_until_trimmed),
        TEST(test_a_buffer_outlives_the_tasks_that_use_it), TEST(test_frequency_drift_and_offset),
        TEST(test_the_counter_wraps), TEST(test_wander_swings_the_rate),
        TEST(test_a_read_takes_its_latency), TEST(test_a_reset_restarts_the_counter_once),
        TEST(test_late_and_shuffled_records_all_arrive));

    simnpu_stream_destroy(stream);
    return status;
}
