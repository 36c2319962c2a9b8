/* The device's clock: a function of true time, with the faults that its config asks for. */
#ifndef SIMNPU_COUNTER_H
#define SIMNPU_COUNTER_H

#include "simnpu_profiler.h"

void counter_configure(const struct simnpu_clock_config *new_config);

/* What the counter read at a true time that is not in the future. */
uint64_t counter_at(int64_t time_ns);

/* Call it before each task. It lets go of the lock while it tells the subscriber. */
void counter_reset_if_due(void);

#endif
