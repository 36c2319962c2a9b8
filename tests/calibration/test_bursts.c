/* Dense samples are added in bursts, which must come to the same as adding them one by one. */
#include "tests/calibration/trial.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static const struct workload busy = {.duration_ns = 30 * MS,
                                     .paired_interval_ns = 10 * MS,
                                     .task_interval_ns = US,
                                     .task_ns = US,
                                     .seen_within_ns = 100 * US,
                                     .has_queued = true};

static struct clock_summary summarize_one_by_one(const struct trial *trial)
{
    struct clock_fit *fit = clock_fit_create(&trial->clock.spec);
    struct clock_summary summary;
    size_t failures = 0;

    REQUIRE(fit);
    for (size_t i = 0; i < trial->observations.count; i++) {
        const struct observation *observation = &trial->observations.items[i];

        failures += !clock_fit_add(fit, observation->source, &observation->reading);
        /* Any question makes the fit take in what it has. */
        clock_fit_spans_break(fit, &observation->reading);
    }
    CHECK_EQUAL(failures, 0);
    clock_fit_summarize(fit, &summary);
    clock_fit_destroy(fit);
    return summary;
}

static void check_bursts(uint64_t seed)
{
    struct virtual_clock clock = virtual_clock_random(&seed);
    struct workload workload = busy;
    struct trial trial;
    uint64_t lies = 0;

    trial_start(&trial, &clock, seed);
    workload.has_queued = random_bits(&seed) % 4 != 0;
    trial_run(&trial, &workload);
    /* The second run crosses into another window. */
    trial.now_ns = clock.first_ns + 485 * MS;
    trial_run(&trial, &workload);
    for (size_t i = 3000; i < trial.observations.count; i += 5000, lies++) {
        trial.observations.items[i].reading.ticks += (uint64_t)(5 * MS / clock.spec.period_ns);
        trial.observations.items[i].is_lie = true;
    }
    struct score score = trial_score(&trial);
    struct clock_summary summary = trial_summarize(&trial), single = summarize_one_by_one(&trial);

    check_honest(&trial, &score);
    CHECK_EQUAL(score.unmapped, 0);
    CHECK_EQUAL(summary.samples, trial.observations.count);
    CHECK_EQUAL(summary.rejected_samples, lies);
    CHECK_EQUAL(single.rejected_samples, lies);
    CHECK_BETWEEN(llabs(summary.error_ns - single.error_ns), 0, 2 + 0.1 * (double)single.error_ns);
    trial_end(&trial);
}

static void test_bursts_are_honest_and_count_every_outlier(void)
{
    for (uint64_t seed = 1; seed <= 40; seed++)
        check_bursts(seed);
}

static void test_a_reading_knows_that_it_spans_a_reset(void)
{
    struct virtual_clock clock = {.spec = {.period_ns = 1, .valid_bits = 64}, .first_ns = HOURS};
    struct trial trial;

    trial_start(&trial, &clock, 1);
    trial_run(&trial, &busy);
    trial_feed(&trial);
    int64_t reset_ns = trial.now_ns + MS;
    struct clock_reading across = {5, reset_ns - US, reset_ns + US};
    struct clock_reading earlier = {5, reset_ns - 2 * US, reset_ns - US};

    CHECK(!clock_fit_spans_break(trial.fit, &across));
    CHECK(clock_fit_reset(trial.fit, reset_ns, reset_ns));
    CHECK(clock_fit_spans_break(trial.fit, &across));
    CHECK(!clock_fit_spans_break(trial.fit, &earlier));
    trial_end(&trial);
}

int main(void)
{
    return RUN_TESTS(TEST(test_bursts_are_honest_and_count_every_outlier),
                     TEST(test_a_reading_knows_that_it_spans_a_reset));
}
