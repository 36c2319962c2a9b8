#include "calibration/hull.h"

#include <stdlib.h>
#include <string.h>

/* Whether every curve that satisfies `left` and `right` satisfies `limit`, which is between. */
static bool is_implied(struct point left, struct point limit, struct point right, double sign,
                       double wander)
{
    double sag_ns = wander / 2 * (limit.ticks - left.ticks) * (right.ticks - limit.ticks);
    double span = right.ticks - left.ticks;
    /* How far the chord passes the limit, times the span, which spares a division. */
    double cover = (right.ns - left.ns) * (limit.ticks - left.ticks) - (limit.ns - left.ns) * span;

    return sign * cover >= (sag_ns > HULL_TOLERANCE_NS ? sag_ns * span : 0);
}

/* Puts `limit` in place of the points from `first` up to `end`. */
static bool splice(struct hull *hull, uint32_t first, uint32_t end, struct point limit)
{
    if (first == end && hull->count == hull->capacity) {
        uint32_t capacity = hull->capacity + hull->capacity / 2 + 2;
        struct point *points = reallocarray(hull->points, capacity, sizeof *points);

        if (!points)
            return false;
        hull->points = points;
        hull->capacity = capacity;
    }
    if (end < hull->count)
        memmove(hull->points + first + 1, hull->points + end, (hull->count - end) * sizeof limit);
    hull->points[first] = limit;
    hull->count = hull->count - (end - first) + 1;
    return true;
}

bool hull_add(struct hull *hull, struct point limit, double sign, double wander)
{
    const struct point *points = hull->points;
    uint32_t first = hull->count;

    while (first > 0 && points[first - 1].ticks >= limit.ticks)
        first--;
    uint32_t end = first;
    if (end < hull->count && points[end].ticks == limit.ticks) {
        if (sign * (points[end].ns - limit.ns) >= 0)
            return true;
        end++;
    } else if (first > 0 && end < hull->count &&
               is_implied(points[first - 1], limit, points[end], sign, wander)) {
        return true;
    }
    while (first >= 2 && is_implied(points[first - 2], points[first - 1], limit, sign, wander))
        first--;
    while (end + 1 < hull->count && is_implied(limit, points[end], points[end + 1], sign, wander))
        end++;
    return splice(hull, first, end, limit);
}

bool hull_unshare(struct hull *hull)
{
    struct hull shared = *hull;

    *hull = (struct hull){0};
    if (shared.count == 0)
        return true;
    struct point *points = malloc(shared.count * sizeof *points);
    if (!points)
        return false;
    memcpy(points, shared.points, shared.count * sizeof *points);
    *hull = (struct hull){points, shared.count, shared.count};
    return true;
}
