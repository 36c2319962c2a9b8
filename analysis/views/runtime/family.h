#ifndef KERNLAP_ANALYSIS_VIEWS_RUNTIME_FAMILY_H
#define KERNLAP_ANALYSIS_VIEWS_RUNTIME_FAMILY_H

#include "analysis/views/view.h"

extern const struct view_family runtime_views;

#endif
