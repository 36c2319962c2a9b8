/* The plane of a fit: ticks along one axis and host time along the other, both from an origin. */
#ifndef KERNLAP_CALIBRATION_GEOMETRY_H
#define KERNLAP_CALIBRATION_GEOMETRY_H

#include <math.h>
#include <stdint.h>

struct point {
    double ticks;
    double ns;
};

/* A side that is not known is infinite. */
struct range {
    double low;
    double high;
};

#define RANGE_ALL ((struct range){-INFINITY, INFINITY})
#define RANGE_NONE ((struct range){INFINITY, -INFINITY})

/* Unlike fmin() and fmax(), these compile to one instruction. */
static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}

static inline double range_width(struct range range)
{
    return range.high - range.low;
}

/* The middle, or the only known side. */
static inline double range_middle(struct range range)
{
    if (isinf(range.low))
        return range.high;
    return isinf(range.high) ? range.low : (range.low + range.high) / 2;
}

static inline double range_clamp(struct range range, double value)
{
    return greater(range.low, lesser(range.high, value));
}

static inline struct range range_widen(struct range range, double margin)
{
    return (struct range){range.low - margin, range.high + margin};
}

static inline struct range range_include(struct range range, double value)
{
    return (struct range){lesser(range.low, value), greater(range.high, value)};
}

static inline struct range range_intersect(struct range a, struct range b)
{
    return (struct range){greater(a.low, b.low), lesser(a.high, b.high)};
}

/* Where a time in `ns` is `ticks` later, or earlier if that is negative. */
static inline struct range range_advance(struct range ns, struct range period_ns, double ticks)
{
    double a = period_ns.low * ticks, b = period_ns.high * ticks;

    return (struct range){ns.low + lesser(a, b), ns.high + greater(a, b)};
}

/* From one raw reading to another, taking the shorter way round the counter. */
static inline double ticks_between(uint64_t from, uint64_t to, uint64_t tick_mask)
{
    uint64_t ahead = (to - from) & tick_mask;

    return (double)(ahead <= tick_mask / 2 ? (int64_t)ahead : -1 - (int64_t)(tick_mask - ahead));
}

static inline double interpolate(struct point from, struct point to, double ticks)
{
    return from.ns + (to.ns - from.ns) * ((ticks - from.ticks) / (to.ticks - from.ticks));
}

#endif
