#ifndef KERNLAP_ANALYSIS_TRACE_ORIGIN_H
#define KERNLAP_ANALYSIS_TRACE_ORIGIN_H

#include "analysis/base/amounts.h"
#include "analysis/trace.h"

/* When the first process began. Times for people count from here. Absent if there is none. */
static inline int64_t trace_origin_ns(const struct trace *trace)
{
    const struct timeline_process *process;
    int64_t origin_ns = KLAP_NONE;

    for (size_t i = 0; (process = trace_process_at(trace, i)); i++)
        origin_ns = amount_min(origin_ns, process->start_ns);
    return origin_ns;
}

#endif
