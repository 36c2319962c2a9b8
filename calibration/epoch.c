#include "calibration/epoch.h"

/* Three years. Further from the origin, a double is too coarse. */
#define MAX_SPAN_NS 1e17

void epoch_init(struct epoch *epoch, uint64_t tick_mask, const struct rate *rate,
                struct screens *screens)
{
    *epoch = (struct epoch){.from_ns = INT64_MIN, .until_ns = INT64_MAX, .tick_mask = tick_mask};
    for (int source = 0; source < CLOCK_SOURCE_COUNT; source++)
        epoch->latest_ns[source] = CLOCK_UNKNOWN;
    series_init(&epoch->series, rate, screens);
}

uint64_t epoch_sample_count(const struct epoch *epoch)
{
    return epoch->samples[CLOCK_PAIRED] + epoch->samples[CLOCK_QUEUED] +
           epoch->samples[CLOCK_CAUSAL];
}

struct bracket epoch_offset(const struct epoch *epoch, const struct clock_reading *reading)
{
    struct bracket bracket = {ticks_between(epoch->origin_ticks, reading->ticks, epoch->tick_mask),
                              RANGE_ALL};

    if (reading->after_ns != CLOCK_UNKNOWN)
        bracket.ns.low = (double)(reading->after_ns - epoch->origin_ns);
    if (reading->before_ns != CLOCK_UNKNOWN)
        bracket.ns.high = (double)(reading->before_ns - epoch->origin_ns);
    return bracket;
}

/* Stands in for an unknown side: the reading is taken to be within `reach_ns` of the known one. */
static struct range close_sides(struct range ns, double reach_ns)
{
    return (struct range){isinf(ns.low) ? ns.high - reach_ns : ns.low,
                          isinf(ns.high) ? ns.low + reach_ns : ns.high};
}

/* Adds the one count of wraps that lets the counter get from a nearby sample to `bracket`. */
static enum placement unwrap(const struct series *series, double wrap_ticks,
                             struct bracket *bracket)
{
    if (isinf(bracket->ns.low) && isinf(bracket->ns.high))
        return PLACED_AMBIGUOUS;
    const struct bracket *anchor = series_anchor(series, range_middle(bracket->ns));
    double reach_ns = wrap_ticks * series->rate.period_ns / 4;
    struct range from = close_sides(anchor->ns, reach_ns), to = close_sides(bracket->ns, reach_ns);
    struct range elapsed_ns = range_widen((struct range){to.low - from.high, to.high - from.low},
                                          series_resolution_ns(series));
    struct range period_ns = series->rate.limits_ns;
    double fewest = elapsed_ns.low / (elapsed_ns.low < 0 ? period_ns.low : period_ns.high);
    double most = elapsed_ns.high / (elapsed_ns.high < 0 ? period_ns.high : period_ns.low);
    double wraps = ceil((anchor->ticks + fewest - bracket->ticks) / wrap_ticks);

    bracket->ticks += wraps * wrap_ticks;
    if (bracket->ticks > anchor->ticks + most)
        return PLACED_NOWHERE;
    return bracket->ticks + wrap_ticks > anchor->ticks + most ? PLACED : PLACED_AMBIGUOUS;
}

enum placement epoch_place(struct epoch *epoch, const struct clock_reading *reading,
                           struct bracket *out_bracket)
{
    const struct series *series = &epoch->series;
    double wrap_ticks = (double)epoch->tick_mask + 1, period_ns = series->rate.period_ns;
    enum placement placement = PLACED;

    if (series->count == 0) {
        epoch->origin_ticks = reading->ticks;
        epoch->origin_ns = reading_first_ns(reading);
    }
    *out_bracket = epoch_offset(epoch, reading);
    if (wrap_ticks * period_ns < 2 * MAX_SPAN_NS) {
        if (series->count > 0)
            placement = unwrap(series, wrap_ticks, out_bracket);
        else if (isfinite(range_width(out_bracket->ns)) &&
                 range_width(out_bracket->ns) >= wrap_ticks * period_ns)
            placement = PLACED_AMBIGUOUS;
    }
    return fabs(out_bracket->ticks) * period_ns < MAX_SPAN_NS ? placement : PLACED_NOWHERE;
}

enum placement epoch_screen(struct epoch *epoch, const struct clock_reading *sample,
                            struct bracket *out_bracket)
{
    enum placement placement = epoch_place(epoch, sample, out_bracket);

    if (placement == PLACED && !series_admits(&epoch->series, out_bracket))
        return PLACED_NOWHERE;
    return placement;
}

/* Widens `ticks` to hold a burst, if each of its samples has only one place. */
static bool place_burst(struct epoch *epoch, const struct burst *burst, struct range *ticks)
{
    struct bracket low, high;

    if (epoch_place(epoch, &burst->ends[0], &low) != PLACED ||
        epoch_place(epoch, &burst->ends[1], &high) != PLACED)
        return false;
    *ticks = range_include(range_include(*ticks, low.ticks), high.ticks);
    return high.ticks - low.ticks ==
           ticks_between(burst->ends[0].ticks, burst->ends[1].ticks, epoch->tick_mask);
}

bool epoch_admits_bursts(struct epoch *epoch, const struct burst *const *bursts, size_t count)
{
    struct range ticks = RANGE_NONE;
    struct line_set lines;

    for (size_t i = 0; i < count; i++)
        if (epoch->series.count == 0 || !place_burst(epoch, bursts[i], &ticks))
            return false;
    if (!series_straight_lines(&epoch->series, ticks, &lines))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t key = 0; key < bursts[i]->key_count; key++) {
            struct bracket sample;

            if (epoch_place(epoch, bursts[i]->keys[key], &sample) != PLACED ||
                !series_try(&epoch->series, &lines, &sample))
                return false;
        }
    }
    return true;
}

bool epoch_add(struct epoch *epoch, enum clock_source source, const struct bracket *sample)
{
    double first_ns = isinf(sample->ns.low) ? sample->ns.high : sample->ns.low;
    int64_t host_ns = epoch->origin_ns + (int64_t)first_ns;

    epoch->samples[source]++;
    if (host_ns > epoch->latest_ns[source])
        epoch->latest_ns[source] = host_ns;
    return series_add(&epoch->series, sample);
}
