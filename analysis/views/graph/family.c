#include "analysis/views/graph/family.h"

static const struct view *const views[] = {&frames_view, &calculators_view, NULL};

const struct view_family graph_views = {"Graphs", views};
