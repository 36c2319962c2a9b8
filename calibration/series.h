/* The samples of a counter that ran without a break, and the lines that they allow in each window.
 *
 * The curve in question gives the host time at which the counter reaches each value. Ticks are
 * unwrapped, and both axes count from the series' origin. */
#ifndef KERNLAP_CALIBRATION_SERIES_H
#define KERNLAP_CALIBRATION_SERIES_H

#include "calibration/hull.h"
#include "calibration/line_set.h"

#include <stddef.h>

/* What is assumed of a counter. */
struct rate {
    double period_ns;       /* The most likely length of a tick. */
    struct range limits_ns; /* It is always within these. */
    double resolution_ticks;
    double wander_ppm_per_s;
};

/* The counter read `ticks` at a time in `ns`. */
struct bracket {
    double ticks;
    struct range ns;
};

/* What all the samples on one side of a window, and its own, say about its middle. */
struct outlook {
    struct range ns;
    struct range period_ns;
};

struct window {
    double number; /* It starts at number * window_ticks. */
    struct hull after, before;
    struct bracket anchor; /* Its narrowest sample. */
    struct outlook from_past, from_future;
};

enum { SERIES_SCREENS = 4 };

/* The lines of the windows that were last added to. Zeroed is empty. Series may share one. */
struct screens {
    const struct series *owner;
    unsigned count;
    struct line_set lines[SERIES_SCREENS];
};

struct series {
    struct rate rate;
    double window_ticks;
    double wander; /* In ns per squared tick. */
    struct screens *screens;
    struct window *windows; /* In rising order, and only those that hold a sample. */
    size_t count, capacity;
    struct range unsettled;  /* The numbers of the windows added to since series_settle(). */
    struct line_set overall; /* Once settled: the lines for all samples, unless in conflict. */
};

void series_init(struct series *series, const struct rate *rate, struct screens *screens);
void series_free(struct series *series);

/* Makes a struct copy independent of its original. It can be freed even if memory runs out. */
bool series_unshare(struct series *series, struct screens *screens);

/* Whether the series would admit all of `samples`, near its end, if it assumed this wander. */
bool series_admits_with_wander(const struct series *series, const struct bracket *samples,
                               size_t count, double wander_ppm_per_s);
void series_assume_wander(struct series *series, double wander_ppm_per_s);

/* Whether one curve can satisfy `sample` and the samples so far. */
bool series_admits(struct series *series, const struct bracket *sample);

/* Copies the possible tangents around `ticks`, if those are in one window and so close together
 * that the curve is straight between them. */
bool series_straight_lines(struct series *series, struct range ticks, struct line_set *out_lines);

/* Narrows such a copy by a sample. Returns false if it does not admit it. */
bool series_try(const struct series *series, struct line_set *lines, const struct bracket *sample);

/* Returns false when out of memory. */
bool series_add(struct series *series, const struct bracket *sample);

/* Spreads what new samples say to the windows around them, as far as it changes anything. */
void series_settle(struct series *series);

/* The tangents that the curve can have in the middle of a window of a settled series. */
void series_lines(const struct series *series, size_t index, struct line_set *out_lines);

/* The times that the curve can have at `ticks`, given its possible tangents. */
struct range series_times(const struct series *series, const struct line_set *lines, double ticks);

/* The index of the first window that ends after `ticks`, or the count. */
size_t series_find(const struct series *series, double ticks);

/* A narrow sample from near a host time. The series must not be empty. */
const struct bracket *series_anchor(const struct series *series, double ns);

/* How far the curve can stray from a tangent over a distance. */
static inline double series_sag_ns(const struct series *series, double distance_ticks)
{
    double distance = fabs(distance_ticks);

    return distance * lesser(series->wander / 2 * distance, range_width(series->rate.limits_ns));
}

static inline double series_resolution_ns(const struct series *series)
{
    return series->rate.resolution_ticks * series->rate.limits_ns.high;
}

#endif
