/* The default report: the tops of a few views, and the sentences that qualify them. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_SUMMARY_H
#define KERNLAP_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/table/table.h"
#include "analysis/trace.h"

enum summary_part {
    SUMMARY_NOTICES,
    SUMMARY_LOSSES,
    SUMMARY_PROCESSES,
    SUMMARY_DEVICES,
    SUMMARY_STATUSES,
    SUMMARY_CLOCKS,
    SUMMARY_STEPS,
    SUMMARY_KERNELS,
    SUMMARY_NODES,
    SUMMARY_MEMORY,
    SUMMARY_PART_COUNT,
};

struct summary {
    struct trace *trace;
    struct table *tables[SUMMARY_PART_COUNT];
};

/* Plays the trace once. Clear the summary, after a failure too, before the trace is closed. */
enum klap_status summary_compute(struct trace *trace, struct summary *out_summary,
                                 struct klap_error *out_error);
void summary_clear(struct summary *summary);

#endif
