/* A stretch of host time in which a counter ran without a break: turns raw readings into the
 * coordinates of its series. */
#ifndef KERNLAP_CALIBRATION_EPOCH_H
#define KERNLAP_CALIBRATION_EPOCH_H

#include "calibration/burst.h"
#include "calibration/series.h"

/* Host times are within this of zero, so that their differences do not overflow. */
#define EPOCH_MAX_HOST_NS INT64_C(4000000000000000000)

struct epoch {
    /* It may have held at any time between these. Neighbours overlap where a break may lie. */
    int64_t from_ns, until_ns;
    bool began_unreported;
    uint64_t tick_mask;
    uint64_t origin_ticks;
    int64_t origin_ns;
    uint64_t samples[CLOCK_SOURCE_COUNT];
    int64_t latest_ns[CLOCK_SOURCE_COUNT]; /* Each source saw it hold at this time or later. */
    struct series series;
};

enum placement {
    PLACED,
    PLACED_NOWHERE,  /* No count of wraps agrees with the host times. */
    PLACED_AMBIGUOUS /* Several do. */
};

void epoch_init(struct epoch *epoch, uint64_t tick_mask, const struct rate *rate,
                struct screens *screens);

/* Unwraps a reading. An empty epoch takes it as its origin. */
enum placement epoch_place(struct epoch *epoch, const struct clock_reading *reading,
                           struct bracket *out_bracket);

/* Places a sample, but nowhere if it contradicts the others. */
enum placement epoch_screen(struct epoch *epoch, const struct clock_reading *sample,
                            struct bracket *out_bracket);

/* Whether all samples of these bursts agree with the others, and their keys imply them. */
bool epoch_admits_bursts(struct epoch *epoch, const struct burst *const *bursts, size_t count);

/* Adds a sample that was just placed. Returns false when out of memory. */
bool epoch_add(struct epoch *epoch, enum clock_source source, const struct bracket *sample);

/* A raw reading, from the origin, taking the shorter way round the counter. */
struct bracket epoch_offset(const struct epoch *epoch, const struct clock_reading *reading);

uint64_t epoch_sample_count(const struct epoch *epoch);

/* The known host time of a reading that is earliest, and the one that is latest. */
static inline int64_t reading_first_ns(const struct clock_reading *reading)
{
    return reading->after_ns != CLOCK_UNKNOWN ? reading->after_ns : reading->before_ns;
}

static inline int64_t reading_last_ns(const struct clock_reading *reading)
{
    return reading->before_ns != CLOCK_UNKNOWN ? reading->before_ns : reading->after_ns;
}

#endif
