#include "analysis/views/scopes/family.h"

static const struct view *const views[] = {&scopes_view, &scope_sums_view, &accumulators_view,
                                           NULL};

const struct view_family scope_views = {"Scopes", views};
