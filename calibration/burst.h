/* Samples that came one after another, and the few among them that imply the rest.
 *
 * A busy device gives a sample every microsecond. If the outermost of a short burst fit a history,
 * all of them do, and the others only need to be counted. */
#ifndef KERNLAP_CALIBRATION_BURST_H
#define KERNLAP_CALIBRATION_BURST_H

#include "calibration/clock.h"

#include <stdbool.h>
#include <stddef.h>

enum { BURST_MAX_SAMPLES = 2048, BURST_MAX_KEYS = 128 };

struct sourced_sample {
    enum clock_source source;
    struct clock_reading sample;
};

/* Of the samples of one source. */
struct burst {
    size_t sample_count;
    /* The lowest and the highest ticks, each with the host times that span all of the samples. */
    struct clock_reading ends[2];
    size_t key_count;
    /* The corners of the convex hulls of both kinds of limit, and the narrowest sample. */
    const struct clock_reading *keys[BURST_MAX_KEYS];
};

/* Room to work in. */
struct burst_scratch;

/* Returns NULL when out of memory. Release it with free(). */
struct burst_scratch *burst_scratch_create(void);

/* Condenses up to BURST_MAX_SAMPLES well-formed samples into one burst for each source, which
 * points into them. Returns false if a sample has one side only, or if the keys are too many. */
bool burst_condense(const struct sourced_sample *samples, size_t count, uint64_t tick_mask,
                    struct burst_scratch *scratch, struct burst out_bursts[CLOCK_SOURCE_COUNT]);

#endif
