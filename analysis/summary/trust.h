/* Sentences on how far a report can be trusted. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_TRUST_H
#define KERNLAP_ANALYSIS_SUMMARY_TRUST_H

#include "analysis/render/page.h"
#include "analysis/summary/summary.h"

/* Those rows of the `notices` view that make any view incomplete, each after `prefix`. */
void say_what_is_missing(struct page *page, struct table *notices, const char *prefix);

/* All of its rows. */
void say_notices(struct page *page, struct table *notices);

/* Why there is no device work, if there is none. */
void say_why_empty(struct page *page, const struct summary *summary);

/* Which devices are not real accelerators, which tasks have no times, and how good the rest are. */
void say_timing_quality(struct page *page, const struct summary *summary);

#endif
