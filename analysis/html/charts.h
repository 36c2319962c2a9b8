#ifndef KERNLAP_ANALYSIS_HTML_CHARTS_H
#define KERNLAP_ANALYSIS_HTML_CHARTS_H

#include "analysis/render/page.h"
#include "analysis/table/table.h"
#include "analysis/trace.h"

/* Plays the trace once and writes the summary's charts. `steps` is the view of that name. */
void html_put_charts(struct page *page, struct trace *trace, struct table *steps);

#endif
