/* Chooses one continuous, rising curve through a series, a piece at a time, and bounds its error.
 */
#ifndef KERNLAP_CALIBRATION_CURVE_H
#define KERNLAP_CALIBRATION_CURVE_H

#include "calibration/series.h"

enum { CURVE_MAX_VERTICES = 64, CURVE_PIECES = 4 };

/* A part of a piece in which the curve is straight, and the same two lines bound it. */
struct stretch {
    struct extremes extremes;
    struct point from;
    double period_ns;
};

/* The curve over one window, over a gap between two, or beyond the first or last. */
struct piece {
    const struct series *series;
    struct range ticks; /* Without its upper end. */
    bool is_gap;
    struct range edge_ns[2]; /* In a gap: the possible times at its two ends. */
    struct line_set lines;   /* Elsewhere: the possible tangents of the nearest window. */
    int count;
    struct point vertices[CURVE_MAX_VERTICES];
    struct stretch stretch; /* The one that was last used. */
};

/* The pieces that were last used. Set `count` to 0 whenever a series changes or moves. */
struct curve {
    unsigned count;
    struct piece pieces[CURVE_PIECES];
};

struct estimate {
    double ns;
    struct range possible_ns; /* When the counter can have shown this reading. */
};

/* The series must not be empty. */
struct estimate curve_estimate(struct curve *curve, struct series *series, double ticks);

/* The mean length of a tick over a series that is not empty. */
struct range curve_mean_period_ns(struct curve *curve, struct series *series);

#endif
