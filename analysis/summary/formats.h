/* The summary as text and as JSON. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_FORMATS_H
#define KERNLAP_ANALYSIS_SUMMARY_FORMATS_H

#include "analysis/render/page.h"
#include "analysis/summary/summary.h"

void summary_write_text(struct page *page, const struct summary *summary);
void summary_write_json(struct page *page, const struct summary *summary);

#endif
