/* The default report: the tops of a few views, and the sentences that qualify them. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_SUMMARY_H
#define KERNLAP_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/summary/answer.h"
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
    struct answer opening; /* Only sentences: losses and notices, which come before all else. */
    const char *headline;  /* What was recorded. NULL if no process was. */
    struct answer answers[QUESTION_COUNT]; /* One with no sentence and no table is left out. */
};

/* Plays the trace once. Clear the summary, after a failure too, before the trace is closed. */
enum klap_status summary_compute(struct trace *trace, struct summary *out_summary,
                                 struct klap_error *out_error);
void summary_clear(struct summary *summary);

#endif
