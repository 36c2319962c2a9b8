/* A diff for people: the outcome, then every change and the largest of the other rows. */
#ifndef KERNLAP_ANALYSIS_DIFF_DIFF_TEXT_H
#define KERNLAP_ANALYSIS_DIFF_DIFF_TEXT_H

#include "analysis/diff/diff.h"
#include "analysis/render/page.h"

void diff_write_text(struct page *page, const struct diff *diff, double threshold);

#endif
