/* The clock of the exports that count from 1970. */
#ifndef KERNLAP_ANALYSIS_EXPORT_EPOCH_H
#define KERNLAP_ANALYSIS_EXPORT_EPOCH_H

#include "analysis/base/amounts.h"
#include "analysis/trace.h"

/* One offset serves the whole trace, so a step of the wall clock moves nothing. */
static inline int64_t epoch_ns(const struct trace *trace, int64_t time_ns)
{
    return time_ns == KLAP_NONE
               ? KLAP_NONE
               : amount_sum(time_ns, trace_process_at(trace, 0)->realtime_offset_ns);
}

#endif
