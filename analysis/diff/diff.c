#include "analysis/diff/diff.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/base/amounts.h"
#include "analysis/base/sorter.h"

/* Each of two medians comes from a sketch, and so may be off by 1%. */
#define SKETCH_NOISE 0.02

struct row {
    const char *measure, *model, *name, *per, *verdict;
    int64_t before_ns, after_ns, before_bytes, after_bytes, before_samples, after_samples;
    int64_t before_low_ns, before_high_ns, after_low_ns, after_high_ns;
    double change, margin, noise;
};

static const struct column columns[] = {
    COLUMN(TEXT, measure),
    COLUMN(TEXT, model),
    COLUMN(TEXT, name),
    COLUMN(TEXT, per),
    COLUMN(TEXT, verdict),
    COLUMN(SHARE, change),
    COLUMN(SHARE, margin),
    COLUMN(SHARE, noise),
    COLUMN(DURATION, before_ns),
    COLUMN(DURATION, after_ns),
    COLUMN(BYTES, before_bytes),
    COLUMN(BYTES, after_bytes),
    DETAIL(DURATION, before_low_ns),
    DETAIL(DURATION, before_high_ns),
    DETAIL(DURATION, after_low_ns),
    DETAIL(DURATION, after_high_ns),
    DETAIL(COUNT, before_samples),
    DETAIL(COUNT, after_samples),
};

static const struct schema schema = SCHEMA("diff", "");

/* One subject in both traces. A side that lacks it is NULL. */
struct pair {
    struct subject subject;
    const struct series *before, *after;
};

struct judged_row {
    struct row row;
    enum measure measure;
    enum diff_verdict verdict;
    int64_t weight; /* Rows of one verdict and measure go by this, largest first. */
};

const char *diff_measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = {
        [MEASURE_STEP] = "step",           [MEASURE_KERNEL] = "kernel",
        [MEASURE_TRANSFER] = "transfer",   [MEASURE_NODE_DEVICE] = "node_device",
        [MEASURE_NODE_HOST] = "node_host", [MEASURE_MEMORY] = "memory",
    };

    return names[measure];
}

const char *diff_verdict_name(enum diff_verdict verdict)
{
    static const char *const names[DIFF_VERDICT_COUNT] = {
        [DIFF_REGRESSION] = "regression",
        [DIFF_IMPROVEMENT] = "improvement",
        [DIFF_NEW] = "new",
        [DIFF_VANISHED] = "vanished",
        [DIFF_NOISY] = "noisy",
        [DIFF_UNCHANGED] = "unchanged",
        [DIFF_UNKNOWN] = "unknown",
    };

    return names[verdict];
}

/* The quartiles, or three standard errors of the median's rank where that is wider. The quartiles
 * do not close in with more samples, which is wanted: a whole run can be slow by chance. */
static void measure_spread(const struct sketch *sketch, int64_t *out_low_ns, int64_t *out_high_ns)
{
    double reach = sketch->count ? fmin(50, fmax(25, 150 / sqrt((double)sketch->count))) : 0;

    *out_low_ns = sketch_percentile(sketch, 50 - reach);
    *out_high_ns = sketch_percentile(sketch, 50 + reach);
}

/* Two standard errors of the median, found from those of its rank. */
static double median_margin_ns(const struct sketch *sketch)
{
    double reach = fmin(50, 100 / sqrt((double)sketch->count));

    return (double)(sketch_percentile(sketch, 50 + reach) - sketch_percentile(sketch, 50 - reach)) /
           2;
}

/* A sum over a step also shows a kernel that runs more often, and has one size of it, not a mix. */
static bool has_step_sums(const struct series *series)
{
    return !series || series->per_step.count >= DIFF_LEAST_SAMPLES;
}

static const struct sketch *sketch_of(const struct series *series, bool is_per_step)
{
    static const struct sketch empty;

    return !series ? &empty : is_per_step ? &series->per_step : &series->each;
}

/* Returns the noise in nanoseconds, or absent if there are too few samples to know it. */
static int64_t fill_times(struct row *row, const struct pair *pair, bool has_losses)
{
    bool is_per_step = !has_losses && has_step_sums(pair->before) && has_step_sums(pair->after);
    const struct sketch *before = sketch_of(pair->before, is_per_step);
    const struct sketch *after = sketch_of(pair->after, is_per_step);

    row->per = is_per_step || pair->subject.measure == MEASURE_STEP ? "step"
               : pair->subject.measure == MEASURE_NODE_HOST         ? "call"
                                                                    : "task";
    row->before_ns = sketch_percentile(before, 50);
    row->after_ns = sketch_percentile(after, 50);
    row->before_samples = pair->before ? before->count : KLAP_NONE;
    row->after_samples = pair->after ? after->count : KLAP_NONE;
    measure_spread(before, &row->before_low_ns, &row->before_high_ns);
    measure_spread(after, &row->after_low_ns, &row->after_high_ns);
    if (!pair->before || !pair->after ||
        amount_min(before->count, after->count) < DIFF_LEAST_SAMPLES)
        return KLAP_NONE;

    row->margin = hypot(median_margin_ns(before), median_margin_ns(after)) / (double)row->before_ns;

    /* The change at which the two spreads would just touch. */
    int64_t noise_ns =
        row->after_ns >= row->before_ns
            ? amount_sum(row->before_high_ns - row->before_ns, row->after_ns - row->after_low_ns)
            : amount_sum(row->before_ns - row->before_low_ns, row->after_high_ns - row->after_ns);
    noise_ns = amount_max(noise_ns, (int64_t)(SKETCH_NOISE * (double)row->before_ns));
    return amount_max(noise_ns,
                      amount_max(pair->before->resolution_ns, pair->after->resolution_ns));
}

static int64_t fill_peaks(struct row *row, const struct pair *pair)
{
    row->per = "run";
    row->before_bytes = pair->before ? pair->before->peak_bytes : KLAP_NONE;
    row->after_bytes = pair->after ? pair->after->peak_bytes : KLAP_NONE;
    return row->before_bytes == KLAP_NONE || row->after_bytes == KLAP_NONE ? KLAP_NONE : 0;
}

/* A change that is absent, as one from 0 is, is above any threshold. */
static enum diff_verdict verdict_of(const struct row *row, int64_t growth, int64_t noise,
                                    double threshold)
{
    if (growth == 0 || fabs(row->change) <= threshold)
        return DIFF_UNCHANGED;
    if (llabs(growth) <= noise || fabs(row->change) - row->margin <= threshold)
        return DIFF_NOISY;
    return growth > 0 ? DIFF_REGRESSION : DIFF_IMPROVEMENT;
}

static struct judged_row judge(const struct pair *pair, bool has_losses, double threshold)
{
    struct judged_row judged = {.measure = (enum measure)pair->subject.measure};
    struct row *row = &judged.row;

    row->measure = diff_measure_name(judged.measure);
    row->model = pair->subject.model;
    row->name = pair->subject.name;
    row->before_ns = row->before_low_ns = row->before_high_ns = row->before_samples = KLAP_NONE;
    row->after_ns = row->after_low_ns = row->after_high_ns = row->after_samples = KLAP_NONE;
    row->before_bytes = row->after_bytes = KLAP_NONE;
    row->margin = NAN;

    int64_t noise = judged.measure == MEASURE_MEMORY ? fill_peaks(row, pair)
                                                     : fill_times(row, pair, has_losses);
    int64_t before = amount_max(row->before_ns, row->before_bytes);
    int64_t after = amount_max(row->after_ns, row->after_bytes);
    row->change =
        before == KLAP_NONE || after == KLAP_NONE ? NAN : amount_share(after - before, before);
    row->noise = judged.measure == MEASURE_MEMORY ? NAN : amount_share(noise, before);
    judged.verdict = !pair->before        ? DIFF_NEW
                     : !pair->after       ? DIFF_VANISHED
                     : noise == KLAP_NONE ? DIFF_UNKNOWN
                                          : verdict_of(row, after - before, noise, threshold);
    row->verdict = diff_verdict_name(judged.verdict);
    judged.weight =
        judged.verdict <= DIFF_IMPROVEMENT ? llabs(after - before) : amount_max(before, after);
    return judged;
}

static int compare_text(const char *left, const char *right)
{
    return strcmp(left ? left : "", right ? right : "");
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const struct judged_row *left = left_row, *right = right_row;
    int order = COMPARE(left->verdict, right->verdict);

    order = order ? order : COMPARE(left->measure, right->measure);
    order = order ? order : COMPARE(right->weight, left->weight);
    order = order ? order : compare_text(left->row.model, right->row.model);
    return order ? order : compare_text(left->row.name, right->row.name);
}

/* Each trace has its own pool, so equal names meet only in a third. False when out of memory. */
static bool add_side(struct groups *pairs, struct string_pool *strings,
                     const struct samples *samples, bool is_after)
{
    for (const struct series *series = NULL; (series = groups_next(&samples->series, series));) {
        struct subject key = series->subject;
        if (key.model && !(key.model = string_pool_add(strings, key.model)))
            return false;
        if (key.name && !(key.name = string_pool_add(strings, key.name)))
            return false;

        struct pair *pair = groups_get(pairs, &(struct pair){.subject = key});
        if (!pair)
            return false;
        *(is_after ? &pair->after : &pair->before) = series;
    }
    return true;
}

static enum klap_status tabulate(struct diff *diff, struct judged_row *rows, size_t count,
                                 struct klap_error *out_error)
{
    enum klap_status status = table_create(&schema, &diff->rows, out_error);

    for (size_t i = 0; i < MEASURE_COUNT && status == KLAP_OK; i++)
        status = table_create(&schema, &diff->rows_by_measure[i], out_error);
    if (status != KLAP_OK || count == 0)
        return status;
    qsort(rows, count, sizeof *rows, compare_rows);
    for (const struct judged_row *judged = rows; judged < rows + count; judged++) {
        table_add(diff->rows, &judged->row);
        table_add(diff->rows_by_measure[judged->measure], &judged->row);
        diff->counts[judged->verdict]++;
        diff->counts_by_measure[judged->measure][judged->verdict]++;
    }
    return table_status(diff->rows, out_error);
}

enum klap_status diff_compute(const struct samples *before, const struct samples *after,
                              const struct diff_options *options, struct diff *out_diff,
                              struct klap_error *out_error)
{
    struct groups pairs = GROUPS_OF(struct pair, subject.name);
    ARRAY(struct judged_row) rows = {0};
    bool has_losses = before->has_losses || after->has_losses;

    *out_diff = (struct diff){0};
    bool has_memory = add_side(&pairs, &out_diff->strings, before, false) &&
                      add_side(&pairs, &out_diff->strings, after, true);
    for (const struct pair *pair = NULL; has_memory && (pair = groups_next(&pairs, pair));)
        if (!options->skips[pair->subject.measure])
            has_memory = ARRAY_PUSH(&rows, judge(pair, has_losses, options->threshold));

    enum klap_status status = has_memory
                                  ? tabulate(out_diff, rows.items, rows.count, out_error)
                                  : klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory");
    free(rows.items);
    groups_clear(&pairs);
    return status;
}

void diff_clear(struct diff *diff)
{
    table_destroy(diff->rows);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        table_destroy(diff->rows_by_measure[i]);
    string_pool_clear(&diff->strings);
    *diff = (struct diff){0};
}

size_t diff_judged_count(const struct diff *diff)
{
    return diff->counts[DIFF_REGRESSION] + diff->counts[DIFF_IMPROVEMENT] +
           diff->counts[DIFF_NOISY] + diff->counts[DIFF_UNCHANGED];
}
