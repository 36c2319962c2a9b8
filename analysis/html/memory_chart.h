/* Live device memory of each model over time. */
#ifndef KERNLAP_ANALYSIS_HTML_MEMORY_CHART_H
#define KERNLAP_ANALYSIS_HTML_MEMORY_CHART_H

#include "analysis/base/groups.h"
#include "analysis/html/chart.h"
#include "analysis/trace.h"

struct memory_chart {
    struct page *page;
    struct groups series;
    int64_t length_ns; /* From the page's origin to the end of the last process. */
};

struct memory_chart memory_chart_begin(struct page *page, const struct trace *trace);
void memory_chart_add(struct memory_chart *chart, const struct timeline_memory_change *change);

/* Writes the chart, if anything was allocated, and frees what was gathered. */
void memory_chart_end(struct memory_chart *chart);

#endif
