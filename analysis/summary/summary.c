#include "analysis/summary/summary.h"

#include "analysis/views/compute.h"
#include "analysis/views/memory/family.h"
#include "analysis/views/recording/family.h"
#include "analysis/views/work/family.h"

enum klap_status summary_compute(struct trace *trace, struct summary *out_summary,
                                 struct klap_error *out_error)
{
    static const struct view *const views[SUMMARY_PART_COUNT] = {
        [SUMMARY_NOTICES] = &notices_view,     [SUMMARY_LOSSES] = &losses_view,
        [SUMMARY_PROCESSES] = &processes_view, [SUMMARY_DEVICES] = &devices_view,
        [SUMMARY_STATUSES] = &statuses_view,   [SUMMARY_CLOCKS] = &clocks_view,
        [SUMMARY_STEPS] = &steps_view,         [SUMMARY_KERNELS] = &kernels_view,
        [SUMMARY_NODES] = &nodes_view,         [SUMMARY_MEMORY] = &memory_view,
    };

    *out_summary = (struct summary){.trace = trace};
    return views_compute(trace, views, SUMMARY_PART_COUNT, out_summary->tables, out_error);
}

void summary_clear(struct summary *summary)
{
    for (size_t i = 0; i < SUMMARY_PART_COUNT; i++)
        table_destroy(summary->tables[i]);
    *summary = (struct summary){0};
}
