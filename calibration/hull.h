/* Of many limits on one side of a clock's curve, the few that imply the rest. */
#ifndef KERNLAP_CALIBRATION_HULL_H
#define KERNLAP_CALIBRATION_HULL_H

#include "calibration/geometry.h"

#include <stdbool.h>
#include <stdint.h>

/* A curve that bends by less counts as straight, or every limit along a line would be kept. */
#define HULL_TOLERANCE_NS 0.25

/* Zeroed is empty; free `points`, which are in rising order of ticks. */
struct hull {
    struct point *points;
    uint32_t count, capacity;
};

/* `sign` is 1 in a hull of lower limits and -1 in one of upper limits. `wander` is the most that
 * the curve bends, in ns per squared tick. Returns false when out of memory. */
bool hull_add(struct hull *hull, struct point limit, double sign, double wander);

/* Gives `hull` its own copy of the points that it shares. Empties it when out of memory. */
bool hull_unshare(struct hull *hull);

#endif
