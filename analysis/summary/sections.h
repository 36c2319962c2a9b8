/* The summary as text. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_SECTIONS_H
#define KERNLAP_ANALYSIS_SUMMARY_SECTIONS_H

#include "analysis/render/page.h"
#include "analysis/summary/summary.h"

void summary_write_text(struct page *page, const struct summary *summary);

#endif
