/* A counter's epochs, as one set of sources shows them. Sorts each sample into an epoch or rejects
 * it, and explains a run of rejected samples by more wander, a step or a wrong period. */
#ifndef KERNLAP_CALIBRATION_HISTORY_H
#define KERNLAP_CALIBRATION_HISTORY_H

#include "calibration/epoch.h"

enum { HISTORY_MAX_SUSPECTS = 32 };

struct history {
    struct epoch *epochs; /* In order of host time, and at least one. */
    size_t count, capacity;
    uint64_t steps; /* Epochs that began unreported. */
    uint64_t rejected[CLOCK_SOURCE_COUNT];
    uint64_t shared[CLOCK_SOURCE_COUNT]; /* Epochs with this source and a more trusted one. */
    bool has_fitted_period;
    double wander_ppm_per_s; /* The most that any epoch has had to assume. */
    /* The latest rejected samples, oldest first, and how many each source has had in a row. */
    struct sourced_sample suspects[HISTORY_MAX_SUSPECTS];
    unsigned suspect_count;
    unsigned streak[CLOCK_SOURCE_COUNT];
    struct screens screens;
};

/* Each returns false when out of memory. A history must not move. Host times are in order and
 * within EPOCH_MAX_HOST_NS, and a sample has at least one. */
bool history_init(struct history *history, uint64_t tick_mask, const struct rate *rate);
bool history_copy(struct history *history, const struct history *original);
bool history_add(struct history *history, enum clock_source source,
                 const struct clock_reading *sample);
bool history_reset(struct history *history, int64_t after_ns, int64_t before_ns);
void history_free(struct history *history);

/* The epoch that would accept every sample of these bursts, none of them empty, or NULL. */
struct epoch *history_admit_bursts(struct history *history, const struct burst *const *bursts,
                                   size_t count);

/* Adds one of them to that epoch. Returns false when out of memory. */
bool history_add_burst(struct history *history, struct epoch *epoch, enum clock_source source,
                       const struct burst *burst);

uint64_t history_rejected_count(const struct history *history);

/* The epochs from `first` up to `end`. */
struct epoch_span {
    size_t first, end;
};

/* The epochs in which a reading may have been taken. Empty if they are too many to tell apart. */
struct epoch_span history_candidates(const struct history *history,
                                     const struct clock_reading *reading);

#endif
