#include "calibration/series.h"

#include <stdlib.h>
#include <string.h>

/* Short enough that the curve is within tens of ns of a line. */
#define WINDOW_NS 5e8
/* A window sees the samples of this many on each side, and the others through an outlook. */
#define NEIGHBOURS 2

void series_init(struct series *series, const struct rate *rate, struct screens *screens)
{
    *series = (struct series){
        .rate = *rate,
        .window_ticks = ceil(WINDOW_NS / rate->period_ns),
        .screens = screens,
        .unsettled = RANGE_NONE,
    };
    line_set_init(&series->overall, 0, rate->limits_ns);
    series_assume_wander(series, rate->wander_ppm_per_s);
}

void series_assume_wander(struct series *series, double wander_ppm_per_s)
{
    struct range limits_ns = series->rate.limits_ns;

    series->rate.wander_ppm_per_s = wander_ppm_per_s;
    series->wander = wander_ppm_per_s * 1e-15 * limits_ns.high * limits_ns.high;
    series->screens->owner = NULL;
    for (size_t i = 0; i < series->count; i++) {
        struct window *window = &series->windows[i];

        window->from_past = window->from_future = (struct outlook){RANGE_ALL, limits_ns};
        series->unsettled = range_include(series->unsettled, window->number);
    }
}

bool series_unshare(struct series *series, struct screens *screens)
{
    const struct window *shared = series->windows;
    size_t count = series->count;
    bool ok = true;

    series->screens = screens;
    series->windows = count ? malloc(count * sizeof *shared) : NULL;
    series->count = series->capacity = series->windows ? count : 0;
    for (size_t i = 0; i < series->count; i++) {
        series->windows[i] = shared[i];
        ok = hull_unshare(&series->windows[i].after) && ok;
        ok = hull_unshare(&series->windows[i].before) && ok;
    }
    return ok && series->count == count;
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->count; i++) {
        free(series->windows[i].after.points);
        free(series->windows[i].before.points);
    }
    free(series->windows);
    series->windows = NULL;
    series->count = series->capacity = 0;
    series->screens->owner = NULL;
}

size_t series_find(const struct series *series, double ticks)
{
    size_t low = 0, high = series->count;

    if (high > 0 && series->windows[high - 1].number * series->window_ticks <= ticks)
        low = high - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((series->windows[middle].number + 1) * series->window_ticks > ticks)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct bracket *series_anchor(const struct series *series, double ns)
{
    const struct window *windows = series->windows;
    size_t low = 0, high = series->count - 1;

    if (high > 0 && range_middle(windows[high - 1].anchor.ns) <= ns)
        low = high - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (range_middle(windows[middle].anchor.ns) > ns)
            high = middle;
        else
            low = middle;
    }
    bool is_low_nearer =
        ns - range_middle(windows[low].anchor.ns) < range_middle(windows[high].anchor.ns) - ns;
    return &windows[is_low_nearer ? low : high].anchor;
}

static double middle_ticks(const struct series *series, double number)
{
    return (number + 0.5) * series->window_ticks;
}

struct range series_times(const struct series *series, const struct line_set *lines, double ticks)
{
    return range_widen(line_set_times(lines, ticks),
                       series_sag_ns(series, ticks - lines->pivot_ticks) + lines->conflict_ns);
}

static void apply_sample(const struct series *series, struct line_set *lines, double ticks,
                         struct range ns)
{
    /* The counter may have reached this value a whole step before it was read. */
    ns.low -= series_resolution_ns(series);
    line_set_restrict(lines, ticks,
                      range_widen(ns, series_sag_ns(series, ticks - lines->pivot_ticks)));
}

static void apply_windows(const struct series *series, struct line_set *lines, size_t first,
                          size_t end)
{
    for (size_t i = first; i < end && i < series->count; i++) {
        const struct hull *after = &series->windows[i].after, *before = &series->windows[i].before;

        for (uint32_t j = 0; j < after->count; j++)
            apply_sample(series, lines, after->points[j].ticks,
                         (struct range){after->points[j].ns, INFINITY});
        for (uint32_t j = 0; j < before->count; j++)
            apply_sample(series, lines, before->points[j].ticks,
                         (struct range){-INFINITY, before->points[j].ns});
    }
}

/* Carries the outlook of `window` over to the middle of window `number`. */
static struct outlook carry(const struct series *series, const struct window *window,
                            const struct outlook *outlook, double number)
{
    double distance = (number - window->number) * series->window_ticks;
    double change_ns = series->wander * fabs(distance);
    struct range mean_period_ns =
        range_intersect(range_widen(outlook->period_ns, change_ns / 2), series->rate.limits_ns);

    return (struct outlook){
        range_advance(outlook->ns, mean_period_ns, distance),
        range_intersect(range_widen(outlook->period_ns, change_ns), series->rate.limits_ns)};
}

enum { USE_PAST = 1, USE_FUTURE = 2 };

/* Finds the tangents in window `number`, which is at `index` or would be inserted there. */
static void solve(const struct series *series, size_t index, double number, int sides,
                  struct line_set *out_lines)
{
    const struct window *windows = series->windows;
    size_t next = index + (index < series->count && windows[index].number == number);
    struct outlook past = {RANGE_ALL, series->rate.limits_ns}, future = past;

    if (sides & USE_PAST && index > 0)
        past = carry(series, &windows[index - 1], &windows[index - 1].from_past, number);
    if (sides & USE_FUTURE && next < series->count)
        future = carry(series, &windows[next], &windows[next].from_future, number);
    struct range period_ns = range_intersect(past.period_ns, future.period_ns);
    line_set_init(out_lines, middle_ticks(series, number),
                  range_width(period_ns) > 0 ? period_ns : series->rate.limits_ns);
    apply_windows(series, out_lines, index, next);
    line_set_restrict(out_lines, out_lines->pivot_ticks, past.ns);
    line_set_restrict(out_lines, out_lines->pivot_ticks, future.ns);
    if (sides & USE_PAST)
        apply_windows(series, out_lines, index > NEIGHBOURS ? index - NEIGHBOURS : 0, index);
    if (sides & USE_FUTURE)
        apply_windows(series, out_lines, next, next + NEIGHBOURS);
}

void series_lines(const struct series *series, size_t index, struct line_set *out_lines)
{
    solve(series, index, series->windows[index].number, USE_PAST | USE_FUTURE, out_lines);
}

static bool differs(struct range a, struct range b, double tolerance)
{
    return (a.low != b.low && fabs(a.low - b.low) > tolerance) ||
           (a.high != b.high && fabs(a.high - b.high) > tolerance);
}

/* Renews a window's outlook from one side. Returns whether that changed it. An outlook that is out
 * of date is still true, since samples are only ever added. */
static bool renew_outlook(struct series *series, size_t index, int side)
{
    struct window *window = &series->windows[index];
    struct outlook *outlook = side == USE_PAST ? &window->from_past : &window->from_future;
    struct line_set lines;

    solve(series, index, window->number, side, &lines);
    struct outlook renewed = {series_times(series, &lines, lines.pivot_ticks),
                              lines.conflict_ns > 0 ? series->rate.limits_ns
                                                    : line_set_periods(&lines)};
    bool has_changed = differs(outlook->ns, renewed.ns, 1) ||
                       differs(outlook->period_ns, renewed.period_ns, 1 / series->window_ticks);
    *outlook = renewed;
    return has_changed;
}

static void restrict_overall(struct series *series, const struct window *window)
{
    for (uint32_t i = 0; i < window->after.count; i++) {
        struct point limit = window->after.points[i];

        line_set_restrict(&series->overall, limit.ticks,
                          (struct range){limit.ns - series_resolution_ns(series), INFINITY});
    }
    for (uint32_t i = 0; i < window->before.count; i++) {
        struct point limit = window->before.points[i];

        line_set_restrict(&series->overall, limit.ticks, (struct range){-INFINITY, limit.ns});
    }
}

void series_settle(struct series *series)
{
    if (series->unsettled.low > series->unsettled.high)
        return;
    size_t first = series_find(series, middle_ticks(series, series->unsettled.low));
    size_t last = series_find(series, middle_ticks(series, series->unsettled.high));

    for (size_t i = first; i <= last && series->overall.conflict_ns == 0; i++)
        restrict_overall(series, &series->windows[i]);
    /* Nothing reads the last outlook in each direction. */
    for (size_t i = first; i + 1 < series->count; i++)
        if (!renew_outlook(series, i, USE_PAST) && i >= last + NEIGHBOURS)
            break;
    for (size_t i = last; i > 0; i--)
        if (!renew_outlook(series, i, USE_FUTURE) && i + NEIGHBOURS <= first)
            break;
    series->unsettled = RANGE_NONE;
}

/* The tangents around `ticks`, to check new samples against. */
static struct line_set *screen_at(struct series *series, double ticks)
{
    struct screens *screens = series->screens;

    if (screens->owner != series) {
        screens->owner = series;
        screens->count = 0;
    }
    for (unsigned i = 0; i < screens->count && i < SERIES_SCREENS; i++) {
        double offset = 2 * (ticks - screens->lines[i].pivot_ticks);

        if (offset >= -series->window_ticks && offset < series->window_ticks)
            return &screens->lines[i];
    }
    struct line_set *lines = &screens->lines[screens->count++ % SERIES_SCREENS];
    size_t index = series_find(series, ticks);

    if (index > 0)
        renew_outlook(series, index - 1, USE_PAST);
    solve(series, index, floor(ticks / series->window_ticks), USE_PAST | USE_FUTURE, lines);
    return lines;
}

static bool lines_admit(const struct series *series, const struct line_set *lines,
                        const struct bracket *sample)
{
    struct range ns = series_times(series, lines, sample->ticks);

    return sample->ns.low <= ns.high + series_resolution_ns(series) && sample->ns.high >= ns.low;
}

bool series_admits(struct series *series, const struct bracket *sample)
{
    return lines_admit(series, screen_at(series, sample->ticks), sample);
}

bool series_straight_lines(struct series *series, struct range ticks, struct line_set *out_lines)
{
    if (floor(ticks.low / series->window_ticks) != floor(ticks.high / series->window_ticks) ||
        series_sag_ns(series, range_width(ticks) / 2) > HULL_TOLERANCE_NS)
        return false;
    *out_lines = *screen_at(series, ticks.low);
    return true;
}

bool series_try(const struct series *series, struct line_set *lines, const struct bracket *sample)
{
    if (!lines_admit(series, lines, sample))
        return false;
    apply_sample(series, lines, sample->ticks, sample->ns);
    return true;
}

bool series_admits_with_wander(const struct series *series, const struct bracket *samples,
                               size_t count, double wander_ppm_per_s)
{
    struct window windows[NEIGHBOURS + 1];
    struct screens screens;
    struct series tail = *series;

    tail.count = series->count <= NEIGHBOURS ? series->count : NEIGHBOURS + 1;
    for (size_t i = 0; i < tail.count; i++)
        windows[i] = series->windows[series->count - tail.count + i];
    tail.windows = windows;
    tail.screens = &screens;
    screens.count = 0;
    series_assume_wander(&tail, wander_ppm_per_s);
    for (const struct bracket *sample = samples; sample < samples + count; sample++)
        if (!series_try(&tail, screen_at(&tail, sample->ticks), sample))
            return false;
    return true;
}

/* The window that `sample` belongs in, made if need be. NULL when out of memory. */
static struct window *window_for(struct series *series, const struct bracket *sample)
{
    size_t index = series_find(series, sample->ticks);

    if (index < series->count &&
        series->windows[index].number * series->window_ticks <= sample->ticks)
        return &series->windows[index];
    if (series->count == series->capacity) {
        size_t capacity = 2 * series->capacity + 1;
        struct window *windows = reallocarray(series->windows, capacity, sizeof *windows);

        if (!windows)
            return NULL;
        series->windows = windows;
        series->capacity = capacity;
    }
    struct window *window = &series->windows[index];
    struct outlook open = {RANGE_ALL, series->rate.limits_ns};

    memmove(window + 1, window, (series->count++ - index) * sizeof *window);
    *window = (struct window){.number = floor(sample->ticks / series->window_ticks),
                              .anchor = *sample,
                              .from_past = open,
                              .from_future = open};
    return window;
}

bool series_add(struct series *series, const struct bracket *sample)
{
    apply_sample(series, screen_at(series, sample->ticks), sample->ticks, sample->ns);
    struct window *window = window_for(series, sample);

    if (!window)
        return false;
    series->unsettled = range_include(series->unsettled, window->number);
    if (range_width(sample->ns) < range_width(window->anchor.ns))
        window->anchor = *sample;
    struct point after = {sample->ticks, sample->ns.low}, before = {sample->ticks, sample->ns.high};
    return (isinf(after.ns) || hull_add(&window->after, after, 1, series->wander)) &&
           (isinf(before.ns) || hull_add(&window->before, before, -1, series->wander));
}
