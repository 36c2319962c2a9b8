#ifndef KERNLAP_ANALYSIS_SUMMARY_LATENCIES_H
#define KERNLAP_ANALYSIS_SUMMARY_LATENCIES_H

#include "analysis/table/table.h"

/* Condenses the `steps` view to a row for each model: model, inferred, steps, first_ns and,
 * without warm-up, later_steps, p50_ns, p99_ns and max_ns. The caller destroys *out_table, after a
 * failure too. */
enum klap_status latencies_compute(struct table *steps, struct table **out_table,
                                   struct klap_error *out_error);

#endif
