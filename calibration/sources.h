/* Decides which sources of samples to believe. */
#ifndef KERNLAP_CALIBRATION_SOURCES_H
#define KERNLAP_CALIBRATION_SOURCES_H

#include "calibration/history.h"

/* A lying source cannot be taken out of a hull again, so there is one history for each set of
 * sources. These bits make its index; causal samples are in every set. */
enum { WITH_PAIRED = 1 << CLOCK_PAIRED, WITH_QUEUED = 1 << CLOCK_QUEUED, SOURCE_SETS = 4 };

/* The extremes of one source's samples. */
struct extent {
    uint64_t samples;
    uint64_t least_ticks, most_ticks;
    struct range after_ns;
    double least_before_ns;
};

struct sources {
    unsigned present;   /* The sources seen and not abandoned. Only their subsets have a history. */
    unsigned abandoned; /* The sources that lied for so long that they are only counted. */
    struct extent extents[CLOCK_SOURCE_COUNT];
    struct history histories[SOURCE_SETS];
    struct burst_scratch *scratch; /* NULL until it is needed. */
};

/* These are like their namesakes in history.h. */
bool sources_init(struct sources *sources, uint64_t tick_mask, const struct rate *rate);
bool sources_reset(struct sources *sources, int64_t after_ns, int64_t before_ns);
void sources_free(struct sources *sources);

/* Adds up to BURST_MAX_SAMPLES, with the effect of history_add() on each in turn. */
bool sources_add(struct sources *sources, const struct sourced_sample *samples, size_t count);

/* The largest set of sources that agree with each other and with causality. */
unsigned sources_believable(const struct sources *sources);

uint64_t sources_sample_count(const struct sources *sources, unsigned set);

/* Whether the most trusted source gives nothing but a few constants. */
bool sources_are_stuck(const struct sources *sources, const struct clock_spec *spec);

#endif
