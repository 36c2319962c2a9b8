#include "analysis/views/runtime/family.h"

static const struct view *const views[] = {
    NULL,
};

const struct view_family runtime_views = {"NPU runtimes", views};
