/* Decides which sources to believe, and answers from the history that they make. */
#include "calibration/clock_fit.h"

#include "calibration/curve.h"
#include "calibration/history.h"
#include "calibration/period.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A lying source cannot be taken out of a hull again, so there is one history for each set of
 * sources. These bits make its index; causal samples are in every set. */
enum { WITH_PAIRED = 1 << CLOCK_PAIRED, WITH_QUEUED = 1 << CLOCK_QUEUED, SOURCE_SETS = 4 };

/* The extremes of one source's samples. */
struct extent {
    uint64_t samples;
    uint64_t least_ticks, most_ticks;
    struct range after_ns;
    double least_before_ns;
};

struct clock_fit {
    struct clock_spec spec;
    uint64_t malformed_samples;
    struct extent extents[CLOCK_SOURCE_COUNT];
    unsigned present; /* The sources seen so far. Only their subsets have a history. */
    struct history histories[SOURCE_SETS];

    bool is_judged; /* The next three are up to date. */
    unsigned believed;
    const char *refusal_status; /* Why no reading is mapped, or NULL. */
    const char *refusal;
    struct curve curve;
    char detail[320];
};

static bool is_plausible(const struct clock_spec *spec)
{
    return spec->period_ns >= 1e-4 && spec->period_ns <= 1e10 && spec->resolution_ns >= 0 &&
           spec->resolution_ns <= 1e12 && spec->valid_bits >= 1 && spec->valid_bits <= 64;
}

struct clock_fit *clock_fit_create(const struct clock_spec *spec)
{
    struct clock_fit *fit = calloc(1, sizeof *fit);
    struct clock_spec usable = is_plausible(spec) ? *spec : (struct clock_spec){1, 0, 64};
    struct rate rate = period_rate((struct range){usable.period_ns, usable.period_ns},
                                   greater(1, usable.resolution_ns / usable.period_ns));

    if (!fit)
        return NULL;
    fit->spec = *spec;
    for (int source = 0; source < CLOCK_SOURCE_COUNT; source++)
        fit->extents[source] = (struct extent){0, UINT64_MAX, 0, RANGE_NONE, INFINITY};
    if (history_init(&fit->histories[0], UINT64_MAX >> (64 - usable.valid_bits), &rate))
        return fit;
    free(fit);
    return NULL;
}

void clock_fit_destroy(struct clock_fit *fit)
{
    for (int set = 0; fit && set < SOURCE_SETS; set++)
        history_free(&fit->histories[set]);
    free(fit);
}

static bool is_host_time(int64_t ns)
{
    return ns == CLOCK_UNKNOWN || (ns >= -EPOCH_MAX_HOST_NS && ns <= EPOCH_MAX_HOST_NS);
}

static bool is_well_formed(const struct clock_reading *reading)
{
    return is_host_time(reading->after_ns) && is_host_time(reading->before_ns) &&
           reading_first_ns(reading) <= reading_last_ns(reading);
}

static void extend(struct extent *extent, const struct clock_reading *sample)
{
    extent->samples++;
    if (sample->ticks < extent->least_ticks)
        extent->least_ticks = sample->ticks;
    if (sample->ticks > extent->most_ticks)
        extent->most_ticks = sample->ticks;
    if (sample->after_ns != CLOCK_UNKNOWN)
        extent->after_ns = range_include(extent->after_ns, (double)sample->after_ns);
    if (sample->before_ns != CLOCK_UNKNOWN)
        extent->least_before_ns = lesser(extent->least_before_ns, (double)sample->before_ns);
}

static bool has_source(unsigned set, int source)
{
    return source == CLOCK_CAUSAL || set & 1U << source;
}

static bool has_history(const struct clock_fit *fit, unsigned set)
{
    return (set & ~fit->present) == 0;
}

/* Until a source's first sample, the histories with it are the same as those without. */
static bool introduce(struct clock_fit *fit, enum clock_source source)
{
    for (unsigned set = 0; set < SOURCE_SETS; set++) {
        if (!has_history(fit, set))
            continue;
        struct history *history = &fit->histories[set | 1U << source];

        history_free(history); /* An earlier try may have run out of memory. */
        if (!history_copy(history, &fit->histories[set]))
            return false;
    }
    fit->present |= 1U << source;
    return true;
}

bool clock_fit_add(struct clock_fit *fit, enum clock_source source,
                   const struct clock_reading *sample)
{
    bool ok = true;

    if ((unsigned)source >= CLOCK_SOURCE_COUNT || !is_well_formed(sample) ||
        reading_first_ns(sample) == CLOCK_UNKNOWN) {
        fit->malformed_samples++;
        return true;
    }
    if (!has_source(fit->present, source) && !introduce(fit, source))
        return false;
    fit->is_judged = false;
    extend(&fit->extents[source], sample);
    for (unsigned set = 0; set < SOURCE_SETS; set++)
        if (has_history(fit, set) && has_source(set, source))
            ok = history_add(&fit->histories[set], source, sample) && ok;
    return ok;
}

bool clock_fit_reset(struct clock_fit *fit, int64_t after_ns, int64_t before_ns)
{
    struct clock_reading when = {0, after_ns, before_ns};
    bool ok = true;

    /* A reset without a time is left to be found as a step. */
    if (!is_well_formed(&when) || reading_first_ns(&when) == CLOCK_UNKNOWN)
        return true;
    fit->is_judged = false;
    for (unsigned set = 0; set < SOURCE_SETS; set++) {
        struct history *history = &fit->histories[set];

        if (has_history(fit, set))
            ok = history_reset(history, reading_first_ns(&when), reading_last_ns(&when)) && ok;
    }
    return ok;
}

/* ---- Judging the sources ---- */

static uint64_t samples_in(const struct clock_fit *fit, unsigned set)
{
    uint64_t samples = 0;

    for (int source = 0; source < CLOCK_SOURCE_COUNT; source++)
        samples += has_source(set, source) ? fit->extents[source].samples : 0;
    return samples;
}

static uint64_t rejected_in(const struct history *history)
{
    return history->rejected[CLOCK_PAIRED] + history->rejected[CLOCK_QUEUED] +
           history->rejected[CLOCK_CAUSAL];
}

/* Whether `source` disagrees with the more trusted ones in `set` by more than a few outliers. */
static bool is_lying(const struct clock_fit *fit, enum clock_source source, unsigned set)
{
    const struct history *without = &fit->histories[set];
    const struct history *with = &fit->histories[set | 1U << source];
    uint64_t witnesses = samples_in(fit, set), own = with->rejected[source];
    bool is_mostly_rejected = 2 * own > fit->extents[source].samples;
    bool displaces_others = rejected_in(with) - own > rejected_in(without) + witnesses / 50;
    /* Two clocks take turns to have an epoch: they never share one, or they keep causing steps. */
    uint64_t steps = with->steps > without->steps ? with->steps - without->steps : 0;
    bool takes_turns = (steps > 0 && with->shared[source] == 0) ||
                       (steps >= 3 && 200 * steps > fit->extents[source].samples);

    return witnesses > 0 && (is_mostly_rejected || displaces_others || takes_turns);
}

static unsigned believable_sources(const struct clock_fit *fit)
{
    unsigned set = 0;

    for (int source = CLOCK_QUEUED; source >= CLOCK_PAIRED; source--)
        if (has_source(fit->present, source) && !is_lying(fit, source, set))
            set |= 1U << source;
    /* Where those two only contradict each other clearly, causality casts the vote. */
    if (set == WITH_QUEUED && fit->present & WITH_PAIRED && !is_lying(fit, CLOCK_PAIRED, 0) &&
        fit->histories[WITH_PAIRED].rejected[CLOCK_CAUSAL] <
            fit->histories[WITH_QUEUED].rejected[CLOCK_CAUSAL])
        return WITH_PAIRED;
    return set;
}

/* Whether the most trusted source gives nothing but a few constants. */
static bool is_stuck(const struct clock_fit *fit)
{
    enum { FEW_TICKS = 16 };
    const struct extent *extent = &fit->extents[CLOCK_CAUSAL];

    while (extent->samples == 0 && extent > fit->extents)
        extent--;
    if (extent->samples < 2 || extent->most_ticks - extent->least_ticks > FEW_TICKS)
        return false;
    double span_ns = (double)(extent->most_ticks - extent->least_ticks) * fit->spec.period_ns +
                     greater(fit->spec.period_ns, fit->spec.resolution_ns);
    /* Host time need not be seen to pass: no device runs two tasks in a few nanoseconds, or its
     * first in the few after its counter started. */
    bool is_too_brief = extent == &fit->extents[CLOCK_CAUSAL] && span_ns < 5 &&
                        (range_width(extent->after_ns) > 0 || extent->most_ticks < FEW_TICKS);
    return is_too_brief || extent->after_ns.high - extent->least_before_ns > 4 * span_ns;
}

static void refuse(struct clock_fit *fit, const char *status, const char *sentence)
{
    fit->refusal_status = status;
    fit->refusal = sentence;
}

static void judge(struct clock_fit *fit)
{
    fit->is_judged = true;
    fit->curve.count = 0;
    fit->believed = believable_sources(fit);
    uint64_t samples = samples_in(fit, fit->believed);

    if (!is_plausible(&fit->spec))
        refuse(fit, "bad spec", "The clock's period, resolution or width cannot be true.");
    else if (samples == 0)
        refuse(fit, "no samples", "No sample ties the device's clock to the host's.");
    else if (is_stuck(fit))
        refuse(fit, "stuck",
               "The device's clock does not advance: its driver returns constants as times.");
    else if (2 * rejected_in(&fit->histories[fit->believed]) > samples)
        refuse(fit, "inconsistent",
               "Most readings of the device's clock contradict each other at any steady rate.");
    else
        refuse(fit, NULL, NULL);
}

/* ---- Mapping ---- */

static struct clock_time no_time(const char *problem)
{
    return (struct clock_time){CLOCK_UNKNOWN, CLOCK_UNKNOWN, problem};
}

static struct clock_time to_host_time(const struct epoch *epoch, const struct estimate *estimate)
{
    if (!(fabs(estimate->ns) < (double)EPOCH_MAX_HOST_NS))
        return no_time("The reading is too far from every sample of its clock.");
    double rounded_ns = floor(estimate->ns + 0.5);
    double error_ns =
        greater(estimate->possible_ns.high - rounded_ns, rounded_ns - estimate->possible_ns.low);

    /* The margins are for the rounding of doubles, and of host times to whole nanoseconds. */
    error_ns += fabs(rounded_ns) * 0x1p-49 + 1;
    return (struct clock_time){
        epoch->origin_ns + (int64_t)rounded_ns,
        fabs(error_ns) < (double)EPOCH_MAX_HOST_NS ? (int64_t)error_ns + 1 : CLOCK_UNKNOWN, NULL};
}

/* Whether a reading with this estimate can have been taken when it was, and in this epoch. */
static bool is_in_epoch(const struct epoch *epoch, const struct bracket *reading,
                        const struct estimate *estimate)
{
    struct range lifetime_ns = {(double)epoch->from_ns - (double)epoch->origin_ns,
                                (double)epoch->until_ns - (double)epoch->origin_ns};

    return range_width(range_intersect(range_intersect(reading->ns, estimate->possible_ns),
                                       lifetime_ns)) >= 0;
}

struct clock_time clock_fit_map(struct clock_fit *fit, const struct clock_reading *reading)
{
    static const char near_break[] =
        "The device's clock was reset or stepped, and the reading may be from before or after.";

    if (!fit->is_judged)
        judge(fit);
    if (fit->refusal)
        return no_time(fit->refusal);
    if (!is_well_formed(reading))
        return no_time("The host times around the reading cannot be true.");
    struct history *history = &fit->histories[fit->believed];
    struct epoch_span span = history_candidates(history, reading);
    struct clock_time time =
        no_time(span.end ? "No sample of the device's clock agrees with the reading." : near_break);

    for (size_t i = span.first; i < span.end; i++) {
        struct epoch *epoch = &history->epochs[i];
        struct bracket bracket;
        enum placement placement =
            epoch->series.count ? epoch_place(epoch, reading, &bracket) : PLACED_NOWHERE;

        if (placement == PLACED_AMBIGUOUS)
            return no_time("The device's counter may have wrapped between the host times around "
                           "the reading, so it has several meanings.");
        if (placement == PLACED_NOWHERE)
            continue;
        struct estimate estimate = curve_estimate(&fit->curve, &epoch->series, bracket.ticks);
        if (history->count > 1 && !is_in_epoch(epoch, &bracket, &estimate))
            continue;
        if (!time.problem)
            return no_time(near_break);
        time = to_host_time(epoch, &estimate);
    }
    return time;
}

/* ---- The summary ---- */

static int compare_errors(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

/* The median bound at the narrowest sample of evenly spread windows. */
static int64_t typical_error_ns(struct clock_fit *fit, struct history *history)
{
    enum { PROBES = 64 };
    int64_t errors[PROBES];
    size_t windows = 0, count = 0, next = 0;

    for (size_t i = 0; i < history->count; i++)
        windows += history->epochs[i].series.count;
    for (size_t i = 0; i < history->count; i++) {
        struct epoch *epoch = &history->epochs[i];

        for (; next < epoch->series.count; next += windows / PROBES + 1) {
            struct estimate estimate = curve_estimate(&fit->curve, &epoch->series,
                                                      epoch->series.windows[next].anchor.ticks);
            int64_t error_ns = to_host_time(epoch, &estimate).error_ns;

            if (error_ns != CLOCK_UNKNOWN)
                errors[count++] = error_ns;
        }
        next -= epoch->series.count;
    }
    qsort(errors, count, sizeof errors[0], compare_errors);
    return count ? errors[count / 2] : CLOCK_UNKNOWN;
}

/* Gives the drift of the epoch that shows it best, if any shows it well. */
static void measure_drift(struct clock_fit *fit, struct history *history,
                          struct clock_summary *summary)
{
    struct range best_ns = RANGE_ALL;

    for (size_t i = 0; i < history->count; i++) {
        struct series *series = &history->epochs[i].series;
        struct range period_ns =
            series->count ? curve_mean_period_ns(&fit->curve, series) : RANGE_ALL;

        if (period_ns.low > 0 && range_width(period_ns) < range_width(best_ns))
            best_ns = period_ns;
    }
    if (!isfinite(range_width(best_ns)))
        return;
    double drift_ppm = (fit->spec.period_ns / range_middle(best_ns) - 1) * 1e6;
    double doubt_ppm = fit->spec.period_ns * (1 / best_ns.low - 1 / best_ns.high) / 2 * 1e6;

    summary->has_drift = doubt_ppm <= greater(50, fabs(drift_ppm) / 2);
    summary->drift_ppm = summary->has_drift ? drift_ppm : 0;
}

/* Names the gravest thing that is wrong with a clock that is mapped all the same. */
static const char *diagnose(struct clock_fit *fit, const struct clock_summary *summary)
{
    static const char *const liars[][2] = {
        [WITH_PAIRED] = {"bad paired", "paired clock reads"},
        [WITH_QUEUED] = {"bad queued", "QUEUED stamps"},
        [WITH_PAIRED | WITH_QUEUED] = {"bad paired+queued", "paired clock reads and QUEUED stamps"},
    };
    const struct history *history = &fit->histories[fit->believed];
    unsigned lying = fit->present & ~fit->believed;
    size_t size = sizeof fit->detail;

    if (lying) {
        snprintf(fit->detail, size,
                 "The driver's %s contradict the times of its tasks, so they are ignored and the "
                 "bounds are wider.",
                 liars[lying][1]);
        return liars[lying][0];
    }
    if (history->has_fitted_period) {
        snprintf(fit->detail, size,
                 "The samples rule out the stated tick of %g ns, so its length is fitted.",
                 fit->spec.period_ns);
        return "wrong period";
    }
    if (history->steps) {
        snprintf(fit->detail, size,
                 "The clock jumped, restarted or changed its rate without notice, so it is fitted "
                 "in %" PRIu64 " separate stretches.",
                 history->steps + 1);
        return "stepped";
    }
    if (history->wander_ppm_per_s > CLOCK_MAX_WANDER_PPM_PER_S) {
        snprintf(fit->detail, size,
                 "The clock's rate changes by more than %g ppm in a second, so the bounds assume "
                 "%g instead.",
                 CLOCK_MAX_WANDER_PPM_PER_S, history->wander_ppm_per_s);
        return "unstable";
    }
    if (summary->rejected_samples) {
        snprintf(fit->detail, size,
                 "Samples that contradict the others are ignored: %" PRIu64 " paired, %" PRIu64
                 " QUEUED, %" PRIu64 " causal and %" PRIu64 " with impossible host times.",
                 history->rejected[CLOCK_PAIRED], history->rejected[CLOCK_QUEUED],
                 history->rejected[CLOCK_CAUSAL], fit->malformed_samples);
        return "outliers";
    }
    if (summary->error_ns != CLOCK_UNKNOWN)
        return "ok";
    snprintf(fit->detail, size, "The samples limit the times on one side only.");
    return "unbounded";
}

void clock_fit_summarize(struct clock_fit *fit, struct clock_summary *out_summary)
{
    static const char *const methods[2][SOURCE_SETS] = {
        {"none", "paired", "queued", "paired+queued"},
        {"causal", "paired+causal", "queued+causal", "paired+queued+causal"},
    };

    if (!fit->is_judged)
        judge(fit);
    struct history *history = &fit->histories[fit->believed];
    uint64_t samples = samples_in(fit, WITH_PAIRED | WITH_QUEUED) + fit->malformed_samples;

    *out_summary = (struct clock_summary){.samples = samples,
                                          .rejected_samples = samples,
                                          .error_ns = CLOCK_UNKNOWN,
                                          .method = "none",
                                          .status = fit->refusal_status,
                                          .detail = fit->refusal};
    if (fit->refusal)
        return;
    fit->detail[0] = '\0';
    out_summary->rejected_samples -= samples_in(fit, fit->believed) - rejected_in(history);
    out_summary->error_ns = typical_error_ns(fit, history);
    measure_drift(fit, history, out_summary);
    out_summary->method = methods[fit->extents[CLOCK_CAUSAL].samples > 0][fit->believed];
    out_summary->status = diagnose(fit, out_summary);
    out_summary->detail = fit->detail;
}
