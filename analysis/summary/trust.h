/* What every report must say first. */
#ifndef KERNLAP_ANALYSIS_SUMMARY_TRUST_H
#define KERNLAP_ANALYSIS_SUMMARY_TRUST_H

#include "analysis/render/page.h"
#include "analysis/table/table.h"

/* Those rows of the `notices` view that make any view incomplete, each after `prefix`. */
void say_what_is_missing(struct page *page, struct table *notices, const char *prefix);

#endif
