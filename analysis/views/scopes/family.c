#include "analysis/views/scopes/family.h"

static const struct view *const views[] = {NULL};

const struct view_family scope_views = {"Scopes", views};
