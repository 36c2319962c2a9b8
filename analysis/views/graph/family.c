#include "analysis/views/graph/family.h"

static const struct view *const views[] = {NULL};

const struct view_family graph_views = {"Graphs", views};
