/* What all parts of the runtime share. */
#ifndef SIMNPU_DEVICE_H
#define SIMNPU_DEVICE_H

#include <pthread.h>

#include "simnpu_profiler.h"

/* Guards all the runtime's state. Internal functions expect it to be held, unless they say not. */
extern pthread_mutex_t device_lock;

/* Or NULL. */
extern const struct simnpu_profiler *subscriber;

/* Counts subscriptions, so that a tool never gets the tags of an earlier one. */
extern uint64_t subscription;

/* CLOCK_MONOTONIC_RAW. Needs no lock. */
int64_t true_time_ns(void);

/* From 0 to `limit`, in the same sequence in every run. */
int64_t random_up_to(int64_t limit);

#endif
