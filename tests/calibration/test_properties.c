/* What must hold for any honest clock, tried on seeded random ones. */
#include "tests/calibration/trial.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct workload paired_run = {.duration_ns = 5 * SECONDS,
                                           .paired_interval_ns = 100 * MS,
                                           .task_interval_ns = 20 * MS,
                                           .task_ns = 30 * MS,
                                           .seen_within_ns = 10 * MS};

/* Stops at the first clock that fails, and names its seed. */
static void for_clocks(unsigned count, void (*property)(struct trial *))
{
    unsigned failures = CU_get_number_of_failures();

    for (unsigned number = 1; number <= count; number++) {
        uint64_t seed = number;
        struct virtual_clock clock = virtual_clock_random(&seed);
        struct trial trial;

        trial_start(&trial, &clock, seed);
        property(&trial);
        trial_end(&trial);
        if (CU_get_number_of_failures() > failures) {
            fprintf(stderr, "The clock with seed %u failed.\n", number);
            return;
        }
    }
}

static struct score check_all_mapped(struct trial *trial)
{
    struct score score = trial_score(trial);

    check_honest(trial, &score);
    CHECK_EQUAL(score.unmapped, 0);
    CHECK_EQUAL(score.unbounded, 0);
    CHECK_TEXT(trial_summarize(trial).status, "ok");
    return score;
}

static void paired_reads_bound_a_microsecond(struct trial *trial)
{
    /* The worst driver latches at one end of every read. */
    int64_t latch_ns = (int64_t)(random_bits(&trial->seed) % 3) * US;

    trial_run(trial, &paired_run);
    for (size_t i = 0; latch_ns <= US && i < trial->observations.count; i++) {
        struct observation *observation = &trial->observations.items[i];

        if (observation->source == CLOCK_PAIRED) {
            observation->true_ns = observation->reading.after_ns + latch_ns;
            observation->reading.ticks = virtual_clock_read(&trial->clock, observation->true_ns);
        }
    }
    CHECK_BETWEEN(check_all_mapped(trial).most_error_ns, 0, US + 2 * trial->clock.spec.period_ns);
    struct clock_summary summary = trial_summarize(trial);
    CHECK(summary.has_drift);
    CHECK_BETWEEN(fabs(summary.drift_ppm - trial->clock.drift_ppm), 0, trial->clock.wander_ppm + 1);
}

static void test_paired_reads_bound_a_microsecond_and_two_ticks(void)
{
    for_clocks(1500, paired_reads_bound_a_microsecond);
}

static struct workload random_workload(uint64_t *seed)
{
    struct workload workload = {.duration_ns = random_scale(seed, US, 20 * SECONDS)};

    workload.paired_interval_ns = random_bits(seed) % 2 ? random_scale(seed, 50 * MS, SECONDS) : 0;
    workload.task_interval_ns = workload.duration_ns / random_scale(seed, 1, 100);
    workload.task_ns = random_scale(seed, US, 100 * MS);
    workload.seen_within_ns = random_scale(seed, US, 200 * MS);
    workload.has_queued = random_bits(seed) % 2;
    return workload;
}

static void any_workload_is_honest(struct trial *trial)
{
    if (random_bits(&trial->seed) % 4 == 0)
        trial->clock.spec.resolution_ns =
            trial->clock.spec.period_ns * (double)random_scale(&trial->seed, 1, 1000);
    clock_fit_destroy(trial->fit);
    trial->fit = clock_fit_create(&trial->clock.spec);
    for (int phase = 0; phase < 3; phase++) {
        struct workload workload = random_workload(&trial->seed);

        trial_run(trial, &workload);
        /* As a live profile does. */
        check_all_mapped(trial);
        trial->now_ns += random_scale(&trial->seed, US, 30 * SECONDS);
    }
}

static void test_any_mix_of_sources_and_resolutions_is_honest(void)
{
    for_clocks(1500, any_workload_is_honest);
}

static void map_is_continuous(struct trial *trial)
{
    struct clock_time previous = {0};

    for (int phase = 0; phase < 3; phase++) {
        struct workload workload = random_workload(&trial->seed);

        workload.duration_ns = workload.duration_ns / 10 + 1;
        trial_run(trial, &workload);
        trial->now_ns += random_scale(&trial->seed, US, 2 * SECONDS);
    }
    trial_feed(trial);
    /* Through windows, gaps and both ends. A jump, or a kink that matters, shows in one stride. */
    int64_t first_ns = trial->clock.first_ns - SECONDS / 2;
    for (int64_t ns = first_ns; ns < trial->now_ns + SECONDS; ns += MS) {
        struct clock_reading reading = {virtual_clock_read(&trial->clock, ns), ns, ns};
        struct clock_time time = clock_fit_map(trial->fit, &reading);

        REQUIRE(!time.problem && llabs(time.time_ns - ns) <= time.error_ns);
        REQUIRE(ns == first_ns || llabs(time.time_ns - previous.time_ns - MS) < 3 * US);
        previous = time;
    }
}

static void test_map_is_continuous_between_samples(void)
{
    for_clocks(300, map_is_continuous);
}

static void late_samples_are_honest(struct trial *trial)
{
    struct workload workload = paired_run;

    workload.has_queued = true;
    trial_run(trial, &workload);
    struct observation *items = trial->observations.items;
    for (size_t i = 0; i + 100 < trial->observations.count; i++) {
        size_t other = i + random_bits(&trial->seed) % 100;
        struct observation swapped = items[i];

        items[i] = items[other];
        items[other] = swapped;
    }
    check_all_mapped(trial);
}

static void test_samples_may_arrive_seconds_out_of_order(void)
{
    for_clocks(300, late_samples_are_honest);
}

static void idle_gap_is_bridged(struct trial *trial)
{
    trial_run(trial, &paired_run);
    trial->now_ns += random_scale(&trial->seed, 3 * SECONDS, 100 * HOURS);
    trial_run(trial, &paired_run);
    CHECK_BETWEEN(check_all_mapped(trial).most_error_ns, 0, US + 2 * trial->clock.spec.period_ns);
}

static void test_idle_gap_of_many_wraps_costs_nothing_after_it(void)
{
    for_clocks(500, idle_gap_is_bridged);
}

static void bound_grows(struct trial *trial)
{
    int64_t previous_error_ns = 0;

    trial_run(trial, &paired_run);
    trial_feed(trial);
    for (int64_t idle_ns = SECONDS / 4; idle_ns < 200 * SECONDS; idle_ns *= 3) {
        int64_t true_ns = trial->now_ns + idle_ns;
        struct clock_reading reading = {virtual_clock_read(&trial->clock, true_ns), true_ns - MS,
                                        true_ns + MS};
        struct clock_time time = clock_fit_map(trial->fit, &reading);

        REQUIRE(!time.problem);
        CHECK_BETWEEN(llabs(time.time_ns - true_ns), 0, time.error_ns);
        CHECK(time.error_ns > previous_error_ns);
        previous_error_ns = time.error_ns;
    }
}

static void test_bound_grows_away_from_samples(void)
{
    for_clocks(300, bound_grows);
}

static void reset_is_followed(struct trial *trial)
{
    enum { EARLY, LATE, NEVER } report = random_bits(&trial->seed) % 3;
    int64_t reset_ns = trial->now_ns + (int64_t)random_between(&trial->seed, 1e9, 4e9);

    trial->clock.reset_ns = reset_ns;
    trial_run(trial, &paired_run);
    if (report == LATE)
        trial_feed(trial);
    if (report != NEVER)
        REQUIRE(clock_fit_reset(trial->fit, reset_ns - US, reset_ns + 50 * US));
    struct score score = trial_score(trial);
    CHECK_EQUAL(score.outside_bound, 0);
    /* A counter that was about to wrap anyway hides the reset from the tasks around it. */
    CHECK_BETWEEN(score.unmapped, 0, 6);
    CHECK_TEXT(trial_summarize(trial).status, report == NEVER ? "stepped" : "ok");
}

static void test_reset_is_followed_whenever_it_is_reported(void)
{
    for_clocks(1000, reset_is_followed);
}

static void one_side_gives_no_bound(struct trial *trial)
{
    bool keeps_after = random_bits(&trial->seed) % 2;

    trial_run(trial, &paired_run);
    for (size_t i = 0; i < trial->observations.count; i++) {
        struct clock_reading *reading = &trial->observations.items[i].reading;

        *(keeps_after ? &reading->before_ns : &reading->after_ns) = CLOCK_UNKNOWN;
    }
    struct score score = trial_score(trial);
    check_honest(trial, &score);
    CHECK_EQUAL(score.unbounded, trial->observations.count);
    CHECK_TEXT(trial_summarize(trial).status, "unbounded");
}

static void test_one_sided_samples_give_times_without_bounds(void)
{
    for_clocks(300, one_side_gives_no_bound);
}

static void test_simulated_day_keeps_its_bound(void)
{
    struct virtual_clock clock = {.spec = {.period_ns = 0.5, .valid_bits = 32},
                                  .first_ns = HOURS,
                                  .drift_ppm = -480,
                                  .wander_ppm = 19,
                                  .wander_period_s = 60};
    struct workload day = paired_run;
    struct trial trial;

    day.duration_ns = 24 * HOURS;
    day.task_interval_ns = 10 * SECONDS;
    trial_start(&trial, &clock, 1);
    trial_run(&trial, &day);
    CHECK_BETWEEN(check_all_mapped(&trial).most_error_ns, 0, US + 1);
    trial_end(&trial);
}

static void test_queued_stamps_alone_bound_two_microseconds(void)
{
    for (unsigned seed = 0; seed < 60; seed++) {
        static const int64_t intervals_ns[] = {US, 30 * US, 5 * MS};
        struct virtual_clock clock = {.spec = {.period_ns = 1, .valid_bits = 64},
                                      .first_ticks = UINT64_C(1800000000000000000),
                                      .first_ns = 5 * HOURS,
                                      .drift_ppm = seed % 2 ? 200 : 0};
        struct workload launch = {1, 0, intervals_ns[seed % 3], 10 * US, 10 * MS, true};
        struct trial trial;

        trial_start(&trial, &clock, seed);
        for (int i = 0; i < 1000; i++)
            trial_run(&trial, &launch);
        struct score score = check_all_mapped(&trial);
        CHECK_BETWEEN(score.median_error_ns, 0, 2 * US);
        CHECK_BETWEEN(score.most_stretch_ns, 0, 20);
        trial_end(&trial);
    }
}

static void loose_samples_keep_durations(struct trial *trial)
{
    struct workload workload = random_workload(&trial->seed);

    workload.paired_interval_ns = 0;
    workload.has_queued = false;
    workload.task_ns = 10 * US;
    workload.seen_within_ns = random_scale(&trial->seed, MS, 500 * MS);
    trial_run(trial, &workload);
    CHECK_BETWEEN(check_all_mapped(trial).most_stretch_ns, 0, 30 + trial->clock.spec.period_ns);
}

static void test_loose_samples_do_not_stretch_tasks(void)
{
    for_clocks(1000, loose_samples_keep_durations);
}

static void test_backlog_seen_all_at_once_keeps_durations(void)
{
    struct virtual_clock clock = {.spec = {1, 0, 64}, .first_ns = HOURS, .drift_ppm = 100};
    struct trial trial;

    trial_start(&trial, &clock, 1);
    for (int64_t i = 0; i < 300; i++) {
        int64_t launch_ns = HOURS + i * US, start_ns = HOURS + MS + i * 100 * MS;

        trial_observe(&trial, CLOCK_CAUSAL, launch_ns, start_ns, HOURS + 40 * SECONDS);
        trial_observe(&trial, CLOCK_CAUSAL, launch_ns, start_ns + 90 * MS, HOURS + 40 * SECONDS);
    }
    CHECK_BETWEEN(check_all_mapped(&trial).most_stretch_ns, 0, 90 * MS * 150e-6);
    trial_end(&trial);
}

static void test_single_task_runs_at_the_nominal_rate(void)
{
    struct virtual_clock clock = {.spec = {1, 0, 64}, .first_ticks = 1000, .first_ns = HOURS};
    struct trial trial;

    trial_start(&trial, &clock, 1);
    trial_run(&trial, &(struct workload){1, 0, 0, 200 * MS, 10 * MS, false});
    CHECK_BETWEEN(check_all_mapped(&trial).most_stretch_ns, 0, 1);
    CHECK(!trial_summarize(&trial).has_drift);
    CHECK_TEXT(trial_summarize(&trial).method, "causal");
    trial_end(&trial);
}

static void test_reading_whose_interval_spans_a_wrap_is_refused(void)
{
    struct virtual_clock clock = {.spec = {1, 0, 32}, .first_ns = HOURS};
    struct trial trial;

    trial_start(&trial, &clock, 1);
    trial_run(&trial, &paired_run);
    trial_observe(&trial, CLOCK_CAUSAL, HOURS, HOURS + MS, HOURS + 5 * SECONDS);
    CHECK_EQUAL(trial_score(&trial).unmapped, 1);
    struct clock_time time =
        clock_fit_map(trial.fit, &trial.observations.items[trial.fed - 1].reading);
    CHECK_EQUAL(time.time_ns, CLOCK_UNKNOWN);
    CHECK(time.problem && strstr(time.problem, "wrapped"));
    trial_end(&trial);
}

int main(void)
{
    return RUN_TESTS(TEST(test_paired_reads_bound_a_microsecond_and_two_ticks),
                     TEST(test_any_mix_of_sources_and_resolutions_is_honest),
                     TEST(test_map_is_continuous_between_samples),
                     TEST(test_samples_may_arrive_seconds_out_of_order),
                     TEST(test_idle_gap_of_many_wraps_costs_nothing_after_it),
                     TEST(test_bound_grows_away_from_samples),
                     TEST(test_reset_is_followed_whenever_it_is_reported),
                     TEST(test_one_sided_samples_give_times_without_bounds),
                     TEST(test_simulated_day_keeps_its_bound),
                     TEST(test_queued_stamps_alone_bound_two_microseconds),
                     TEST(test_loose_samples_do_not_stretch_tasks),
                     TEST(test_backlog_seen_all_at_once_keeps_durations),
                     TEST(test_single_task_runs_at_the_nominal_rate),
                     TEST(test_reading_whose_interval_spans_a_wrap_is_refused));
}
