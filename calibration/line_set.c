#include "calibration/line_set.h"

#include <string.h>

/* An open side of the polygon is closed this far out, well beyond any time that a series admits. */
#define FAR_NS 1e30
/* A cut this thin is not worth a corner. */
#define NEGLIGIBLE_NS 0.05

void line_set_init(struct line_set *set, double pivot_ticks, struct range period_ns)
{
    set->pivot_ticks = pivot_ticks;
    set->conflict_ns = 0;
    set->count = 4;
    set->corners[0] = (struct line){-FAR_NS, period_ns.low};
    set->corners[1] = (struct line){FAR_NS, period_ns.low};
    set->corners[2] = (struct line){FAR_NS, period_ns.high};
    set->corners[3] = (struct line){-FAR_NS, period_ns.high};
}

static struct range open_far_sides(struct range ns)
{
    return (struct range){ns.low < -FAR_NS / 2 ? -INFINITY : ns.low,
                          ns.high > FAR_NS / 2 ? INFINITY : ns.high};
}

struct range line_set_times(const struct line_set *set, double ticks)
{
    double distance = ticks - set->pivot_ticks;
    struct range ns = RANGE_NONE;

    for (int i = 0; i < set->count; i++)
        ns = range_include(ns, line_ns(set->corners[i], distance));
    return open_far_sides(ns);
}

/* The corner that is highest at `distance` if `sign` is 1, or lowest if it is -1. Narrows
 * `distances` to where no other passes it. */
static struct line outermost(const struct line_set *set, double distance, double sign,
                             struct range *distances)
{
    struct line best = set->corners[0];

    for (const struct line *corner = set->corners; corner < set->corners + set->count; corner++)
        if (sign * line_ns(*corner, distance) > sign * line_ns(best, distance))
            best = *corner;
    if (sign * best.pivot_ns > FAR_NS / 2)
        return (struct line){sign * INFINITY, 0};
    for (const struct line *corner = set->corners; corner < set->corners + set->count; corner++) {
        double lead_ns = sign * (line_ns(best, distance) - line_ns(*corner, distance));
        double gain_ns = sign * (corner->period_ns - best.period_ns);

        if (gain_ns > 0)
            distances->high = lesser(distances->high, distance + lead_ns / gain_ns);
        else if (gain_ns < 0)
            distances->low = greater(distances->low, distance + lead_ns / gain_ns);
    }
    return best;
}

struct extremes line_set_extremes(const struct line_set *set, double ticks)
{
    struct range distances = RANGE_ALL;
    struct line earliest = outermost(set, ticks - set->pivot_ticks, -1, &distances);
    struct line latest = outermost(set, ticks - set->pivot_ticks, 1, &distances);

    return (struct extremes){
        {set->pivot_ticks + distances.low, set->pivot_ticks + distances.high}, earliest, latest};
}

struct range line_set_periods(const struct line_set *set)
{
    struct range period_ns = RANGE_NONE;

    for (int i = 0; i < set->count; i++)
        period_ns = range_include(period_ns, set->corners[i].period_ns);
    return period_ns;
}

/* Keeps the lines above `limit` if `sign` is 1, and those below it if `sign` is -1. */
static void cut(struct line_set *set, struct point limit, double sign)
{
    double distance = limit.ticks - set->pivot_ticks, room[LINE_SET_MAX_CORNERS];
    struct line kept[2 * LINE_SET_MAX_CORNERS];
    int count = 0;

    for (int i = 0; i < set->count; i++)
        room[i] = sign * (line_ns(set->corners[i], distance) - limit.ns);
    for (int i = 0, previous = set->count - 1; i < set->count; previous = i++) {
        if ((room[i] < 0) != (room[previous] < 0)) {
            double from = set->corners[previous].period_ns, to = set->corners[i].period_ns;
            double period_ns = from + (to - from) * (room[previous] / (room[previous] - room[i]));

            /* The time comes from the limit: interpolating from a far corner would lose it. */
            kept[count++] = (struct line){limit.ns - period_ns * distance, period_ns};
        }
        if (room[i] >= 0)
            kept[count++] = set->corners[i];
    }
    /* Leaving a cut out only makes the bounds wider. */
    if (count >= 3 && count <= LINE_SET_MAX_CORNERS) {
        memcpy(set->corners, kept, (size_t)count * sizeof kept[0]);
        set->count = count;
    }
}

void line_set_restrict(struct line_set *set, double ticks, struct range ns)
{
    struct range allowed = line_set_times(set, ticks);

    if (ns.low > allowed.high)
        set->conflict_ns = greater(set->conflict_ns, ns.low - allowed.high);
    else if (ns.low > allowed.low + NEGLIGIBLE_NS)
        cut(set, (struct point){ticks, ns.low}, 1);
    if (ns.high < allowed.low)
        set->conflict_ns = greater(set->conflict_ns, allowed.low - ns.high);
    else if (ns.high < allowed.high - NEGLIGIBLE_NS)
        cut(set, (struct point){ticks, ns.high}, -1);
}

/* The times at the pivot of the lines with this slope. */
static struct range slice(const struct line_set *set, double period_ns)
{
    struct range ns = RANGE_NONE;

    for (int i = 0, previous = set->count - 1; i < set->count; previous = i++) {
        struct line from = set->corners[previous], to = set->corners[i];

        if (to.period_ns == period_ns) {
            ns = range_include(ns, to.pivot_ns);
        } else if ((from.period_ns < period_ns) != (to.period_ns < period_ns)) {
            double share = (period_ns - from.period_ns) / (to.period_ns - from.period_ns);

            ns = range_include(ns, from.pivot_ns + (to.pivot_ns - from.pivot_ns) * share);
        }
    }
    return open_far_sides(ns);
}

struct line line_set_choose(const struct line_set *set, double preferred_period_ns)
{
    double middle_period_ns = range_middle(line_set_periods(set));
    struct range middle = slice(set, middle_period_ns);
    struct range preferred = slice(set, preferred_period_ns);

    if (range_width(preferred) >= 0.75 * range_width(middle))
        return (struct line){range_middle(preferred), preferred_period_ns};
    return (struct line){range_middle(middle), middle_period_ns};
}
