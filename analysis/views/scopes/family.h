#ifndef KERNLAP_ANALYSIS_VIEWS_SCOPES_FAMILY_H
#define KERNLAP_ANALYSIS_VIEWS_SCOPES_FAMILY_H

#include "analysis/views/view.h"

extern const struct view_family scope_views;

extern const struct view scopes_view;
extern const struct view scope_sums_view;
extern const struct view accumulators_view;

#endif
