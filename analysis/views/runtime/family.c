#include "analysis/views/runtime/family.h"

static const struct view *const views[] = {
    &api_calls_view,
    &operators_view,
    &operator_types_view,
    &fusions_view,
    &model_graphs_view,
    &model_streams_view,
    &step_markers_view,
    &iterations_view,
    &memory_plan_view,
    &plan_peaks_view,
    &task_memory_view,
    &memory_totals_view,
    NULL,
};

const struct view_family runtime_views = {"NPU runtimes", views};
