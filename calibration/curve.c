#include "calibration/curve.h"

#include <string.h>

/* A window whose times are less sure than this says little about the rate. */
#define LOOSE_NS 2e4

/* A window's own choice, before it is joined to its neighbours'. */
struct choice {
    const struct window *window;
    struct line_set lines;
    struct line line;
    double excess_ns; /* By how much the curve may pass upper limits, for a coarse counter. */
};

static double choice_ns(const struct choice *choice, double ticks)
{
    return choice->line.pivot_ns + choice->line.period_ns * (ticks - choice->lines.pivot_ticks);
}

/* Where samples are loose, following each window's middle would stretch tasks for no reason. */
static struct line choose_line(const struct series *series, const struct line_set *lines)
{
    double width_ns = range_width(line_set_times(lines, lines->pivot_ticks));

    if (series->overall.conflict_ns > 0 || width_ns < LOOSE_NS || isinf(width_ns))
        return line_set_choose(lines, series->rate.period_ns);
    struct line line = line_set_choose(&series->overall, series->rate.period_ns);
    line.pivot_ns += line.period_ns * (lines->pivot_ticks - series->overall.pivot_ticks);
    return line;
}

static void choose(const struct series *series, size_t index, struct choice *out_choice)
{
    const struct window *window = &series->windows[index];
    double resolution_ns = series_resolution_ns(series);
    struct range shift = RANGE_ALL;

    out_choice->window = window;
    series_lines(series, index, &out_choice->lines);
    out_choice->line = choose_line(series, &out_choice->lines);
    if (!isfinite(out_choice->line.pivot_ns)) /* Memory ran out before the window got a limit. */
        out_choice->line.pivot_ns = range_middle(window->anchor.ns);
    for (uint32_t i = 0; i < window->after.count; i++) {
        struct point limit = window->after.points[i];

        shift.low = greater(shift.low, limit.ns - choice_ns(out_choice, limit.ticks));
    }
    for (uint32_t i = 0; i < window->before.count; i++) {
        struct point limit = window->before.points[i];

        shift.high = lesser(shift.high, limit.ns - choice_ns(out_choice, limit.ticks));
    }
    /* Whole host times cannot tell a step of a nanosecond from none. */
    out_choice->excess_ns =
        resolution_ns < 2 ? 0 : range_clamp((struct range){0, resolution_ns}, -range_width(shift));
    shift.high += out_choice->excess_ns;
    /* The line is where steps begin, and a reading is on average half a step later. */
    out_choice->line.pivot_ns +=
        range_width(shift) < 0 ? range_middle(shift) : range_clamp(shift, resolution_ns / 2);
}

/* The times at `ticks` from which the curve can reach each limit of a window at a possible rate. */
static struct range reach_ns(const struct series *series, const struct choice *choice, double ticks)
{
    const struct hull *after = &choice->window->after, *before = &choice->window->before;
    struct range ns = RANGE_ALL, period_ns = series->rate.limits_ns;

    for (uint32_t i = 0; i < after->count; i++) {
        struct range limit = {after->points[i].ns, INFINITY};

        ns = range_intersect(ns, range_advance(limit, period_ns, ticks - after->points[i].ticks));
    }
    for (uint32_t i = 0; i < before->count; i++) {
        struct range limit = {-INFINITY, before->points[i].ns + choice->excess_ns};

        ns = range_intersect(ns, range_advance(limit, period_ns, ticks - before->points[i].ticks));
    }
    return ns;
}

/* Where the curve crosses the start (`side` -1) or end (1) of a window. Two windows that touch get
 * the same point, which makes the curve continuous. */
static struct point edge(const struct series *series, const struct choice *choice, int side)
{
    size_t index = (size_t)(choice->window - series->windows);
    size_t other_index = side < 0 ? index - 1 : index + 1;
    double number = choice->window->number, ticks = (number + (side > 0)) * series->window_ticks;
    double ns = choice_ns(choice, ticks);
    struct range reach = reach_ns(series, choice, ticks);

    if (other_index < series->count && series->windows[other_index].number == number + side) {
        struct choice other;

        choose(series, other_index, &other);
        ns = (ns + choice_ns(&other, ticks)) / 2;
        reach = range_intersect(reach, reach_ns(series, &other, ticks));
    }
    return (struct point){ticks, range_clamp(reach, ns)};
}

/* Finds the limit that the segment from `ends[0]` to `ends[1]` misses by most, if by more than
 * `*worst_ns`. */
static void find_miss(const struct hull *hull, double sign, double excess_ns,
                      const struct point *ends, double *worst_ns, struct point *worst)
{
    for (uint32_t i = 0; i < hull->count; i++) {
        struct point limit = {hull->points[i].ticks, hull->points[i].ns + excess_ns};

        if (limit.ticks <= ends[0].ticks || limit.ticks >= ends[1].ticks)
            continue;
        double miss_ns = sign * (limit.ns - interpolate(ends[0], ends[1], limit.ticks));
        if (miss_ns > *worst_ns) {
            *worst_ns = miss_ns;
            *worst = limit;
        }
    }
}

/* Bends a straight piece around the limits that it misses, like a taut string. */
static void bend(struct piece *piece, const struct choice *choice)
{
    for (int i = 0; i + 1 < piece->count && piece->count < CURVE_MAX_VERTICES;) {
        struct point *ends = &piece->vertices[i], worst = {NAN, NAN};
        double worst_ns = 0.1; /* Rounding to whole nanoseconds mends less. */

        find_miss(&choice->window->after, 1, 0, ends, &worst_ns, &worst);
        find_miss(&choice->window->before, -1, choice->excess_ns, ends, &worst_ns, &worst);
        if (isnan(worst.ticks)) {
            i++;
            continue;
        }
        worst.ns = range_clamp((struct range){ends[0].ns, ends[1].ns}, worst.ns);
        memmove(ends + 2, ends + 1, (size_t)(piece->count++ - i - 1) * sizeof *ends);
        ends[1] = worst;
    }
}

static void build_window(struct piece *piece, const struct choice *choice)
{
    piece->vertices[0] = edge(piece->series, choice, -1);
    piece->vertices[1] = edge(piece->series, choice, 1);
    piece->ticks = (struct range){piece->vertices[0].ticks, piece->vertices[1].ticks};
    bend(piece, choice);
}

static void build_gap(struct piece *piece, size_t next_index, const struct choice *next)
{
    const struct series *series = piece->series;
    struct choice previous;

    choose(series, next_index - 1, &previous);
    piece->is_gap = true;
    piece->vertices[0] = edge(series, &previous, 1);
    piece->vertices[1] = edge(series, next, -1);
    piece->ticks = (struct range){piece->vertices[0].ticks, piece->vertices[1].ticks};
    piece->edge_ns[0] = series_times(series, &previous.lines, piece->ticks.low);
    piece->edge_ns[1] = series_times(series, &next->lines, piece->ticks.high);
}

/* Continues the first (`side` -1) or last (1) window's line outwards. */
static void build_ray(struct piece *piece, const struct choice *choice, int side)
{
    struct point start = edge(piece->series, choice, side);
    double length_ticks = side * 1e6 * piece->series->window_ticks;

    piece->vertices[0] = start;
    piece->vertices[1] = (struct point){start.ticks + length_ticks,
                                        start.ns + length_ticks * choice->line.period_ns};
    piece->ticks =
        side < 0 ? (struct range){-INFINITY, start.ticks} : (struct range){start.ticks, INFINITY};
}

static struct piece *piece_at(struct curve *curve, struct series *series, double ticks)
{
    for (unsigned i = 0; i < curve->count && i < CURVE_PIECES; i++) {
        struct piece *piece = &curve->pieces[i];

        if (piece->series == series && ticks >= piece->ticks.low && ticks < piece->ticks.high)
            return piece;
    }
    struct piece *piece = &curve->pieces[curve->count++ % CURVE_PIECES];
    size_t index = series_find(series, ticks);
    struct choice choice;

    series_settle(series);
    choose(series, index - (index == series->count), &choice);
    piece->series = series;
    piece->is_gap = false;
    piece->lines = choice.lines;
    piece->count = 2;
    piece->stretch.extremes.ticks = RANGE_NONE;
    if (index == series->count)
        build_ray(piece, &choice, 1);
    else if (ticks >= choice.window->number * series->window_ticks)
        build_window(piece, &choice);
    else if (index == 0)
        build_ray(piece, &choice, -1);
    else
        build_gap(piece, index, &choice);
    return piece;
}

/* Between two known ends the curve stays near their chord, and near each end. */
static struct range gap_times(const struct piece *piece, double ticks)
{
    const struct series *series = piece->series;
    const struct range *ends = piece->edge_ns;
    double since = ticks - piece->ticks.low, until = piece->ticks.high - ticks;
    double share = since / (since + until);
    struct range ns = range_intersect(range_advance(ends[0], series->rate.limits_ns, since),
                                      range_advance(ends[1], series->rate.limits_ns, -until));

    if (!isfinite(range_width(ends[0]) + range_width(ends[1])))
        return ns;
    struct range chord = {ends[0].low + (ends[1].low - ends[0].low) * share,
                          ends[0].high + (ends[1].high - ends[0].high) * share};
    return range_intersect(ns, range_widen(chord, series->wander / 2 * since * until));
}

static void find_stretch(struct piece *piece, double ticks)
{
    const struct point *from = piece->vertices, *last = from + piece->count - 2;
    struct extremes extremes = line_set_extremes(&piece->lines, ticks);

    while (from < last && from[1].ticks <= ticks)
        from++;
    if (from > piece->vertices)
        extremes.ticks.low = greater(extremes.ticks.low, from->ticks);
    if (from < last)
        extremes.ticks.high = lesser(extremes.ticks.high, from[1].ticks);
    piece->stretch =
        (struct stretch){extremes, *from, (from[1].ns - from->ns) / (from[1].ticks - from->ticks)};
}

/* As series_times(), without a look at every corner. */
static struct range stretch_times(const struct piece *piece, double ticks)
{
    const struct extremes *extremes = &piece->stretch.extremes;
    double distance = ticks - piece->lines.pivot_ticks;
    struct range ns = {line_ns(extremes->earliest, distance), line_ns(extremes->latest, distance)};

    return range_widen(ns, series_sag_ns(piece->series, distance) + piece->lines.conflict_ns);
}

struct estimate curve_estimate(struct curve *curve, struct series *series, double ticks)
{
    struct piece *piece = piece_at(curve, series, ticks);
    const struct stretch *stretch = &piece->stretch;

    if (!(ticks >= stretch->extremes.ticks.low && ticks < stretch->extremes.ticks.high))
        find_stretch(piece, ticks);
    struct range possible_ns =
        piece->is_gap ? gap_times(piece, ticks) : stretch_times(piece, ticks);

    possible_ns.high += series_resolution_ns(series);
    return (struct estimate){stretch->from.ns + stretch->period_ns * (ticks - stretch->from.ticks),
                             possible_ns};
}

struct range curve_mean_period_ns(struct curve *curve, struct series *series)
{
    double first = series->windows[0].anchor.ticks;
    double last = series->windows[series->count - 1].anchor.ticks;
    struct range start = curve_estimate(curve, series, first).possible_ns;
    struct range end = curve_estimate(curve, series, last).possible_ns;
    struct range overall = RANGE_ALL;

    if (last > first)
        overall = (struct range){(end.low - start.high) / (last - first),
                                 (end.high - start.low) / (last - first)};
    if (last - first > 2 * series->window_ticks)
        return overall;
    /* The two samples may be closer together than the series is long. */
    struct range local = line_set_periods(&piece_at(curve, series, first)->lines);
    return range_width(local) < range_width(overall) ? local : overall;
}
