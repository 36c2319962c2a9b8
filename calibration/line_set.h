/* The lines from ticks to host time that some constraints allow: a convex polygon in the plane of
 * a line's time at `pivot_ticks` and its slope. */
#ifndef KERNLAP_CALIBRATION_LINE_SET_H
#define KERNLAP_CALIBRATION_LINE_SET_H

#include "calibration/geometry.h"

enum { LINE_SET_MAX_CORNERS = 32 };

struct line {
    double pivot_ns;
    double period_ns;
};

static inline double line_ns(struct line line, double ticks_from_pivot)
{
    return line.pivot_ns + line.period_ns * ticks_from_pivot;
}

struct line_set {
    double pivot_ticks;
    double conflict_ns; /* The most by which a constraint that was left out missed the set. */
    int count;
    struct line corners[LINE_SET_MAX_CORNERS];
};

/* Starts with every line whose slope is in `period_ns`. */
void line_set_init(struct line_set *set, double pivot_ticks, struct range period_ns);

/* Keeps the lines that pass through `ns` at `ticks`. A side that no line satisfies is left out and
 * noted in `conflict_ns`, so the set is never empty. */
void line_set_restrict(struct line_set *set, double ticks, struct range ns);

/* The times that the lines give to `ticks`. */
struct range line_set_times(const struct line_set *set, double ticks);

/* The two corners that give the earliest and the latest time all through a stretch of ticks. */
struct extremes {
    struct range ticks;
    struct line earliest, latest; /* Infinite on an open side. */
};

/* Finds the stretch that holds `ticks`. */
struct extremes line_set_extremes(const struct line_set *set, double ticks);

struct range line_set_periods(const struct line_set *set);

/* A line from the middle of the set. It has the preferred slope if that is about as plausible as
 * any other. */
struct line line_set_choose(const struct line_set *set, double preferred_period_ns);

#endif
