#ifndef KERNLAP_ANALYSIS_VIEWS_GRAPH_FAMILY_H
#define KERNLAP_ANALYSIS_VIEWS_GRAPH_FAMILY_H

#include "analysis/views/view.h"

extern const struct view_family graph_views;

extern const struct view frames_view;
extern const struct view calculators_view;

#endif
