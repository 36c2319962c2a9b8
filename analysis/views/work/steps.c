#include "analysis/views/work/family.h"

struct row {
    const struct timeline_process *process;
    const char *model;
    int64_t step;
    int64_t pid, start_ns, end_ns, tasks, device_ns, latency_ns, calls, timed, kernels;
    int64_t closed_calls, last_task_end_ns;
    struct busy_time busy;
    bool inferred, warm_up, has_selected_span, has_selected_task;
};

static const struct column columns[] = {
    COLUMN(TEXT, model),         COLUMN(INTEGER, step),        DETAIL(FLAG, inferred),
    COLUMN(TIME, start_ns),      DETAIL(TIME, end_ns),         COLUMN(COUNT, tasks),
    COLUMN(DURATION, device_ns), COLUMN(DURATION, latency_ns), DETAIL(COUNT, calls),
    DETAIL(COUNT, timed),        DETAIL(INTEGER, pid),         DETAIL(COUNT, kernels),
    DETAIL(FLAG, warm_up),
};

static void on_activity(struct view_run *run, const struct activity *activity)
{
    if (activity->step == KLAP_NONE || activity->kind == ACTIVITY_SPAN ||
        view_hides_device_of(run, activity))
        return;

    struct row *row = groups_recall(
        &run->row_groups, &(struct step_key){activity->process, activity->model, activity->step});
    if (!row)
        row = view_group(run, &(struct row){.process = activity->process,
                                            .model = activity->model,
                                            .step = activity->step,
                                            .start_ns = KLAP_NONE,
                                            .end_ns = KLAP_NONE,
                                            .last_task_end_ns = KLAP_NONE,
                                            .inferred = activity->is_inferred,
                                            .warm_up = activity->is_warm_up});
    if (!row)
        return;
    if (activity->kind == ACTIVITY_STEP) {
        row->calls++;
        row->closed_calls += activity->end_ns != KLAP_NONE;
        row->has_selected_span |= activity->is_selected;
        row->start_ns = amount_min(row->start_ns, activity->start_ns);
        row->end_ns = amount_max(row->end_ns, activity->end_ns);
    } else if (activity->kind == ACTIVITY_LAUNCH) {
        row->tasks++;
        row->kernels += activity_is_kernel_launch(activity);
        row->timed += activity->task->is_timed;
        row->has_selected_task |= activity->is_selected;
    } else {
        row->last_task_end_ns = amount_max(row->last_task_end_ns, activity->end_ns);
        busy_time_add(&row->busy, &(struct slice){.origin = activity->task,
                                                  .from_ns = activity->start_ns,
                                                  .to_ns = activity->end_ns});
    }
}

static void merge_rows(void *group, const void *other_group)
{
    struct row *row = group;
    const struct row *other = other_group;

    row->calls += other->calls;
    row->closed_calls += other->closed_calls;
    row->tasks += other->tasks;
    row->kernels += other->kernels;
    row->has_selected_span |= other->has_selected_span;
    row->has_selected_task |= other->has_selected_task;
    row->timed += other->timed;
    row->start_ns = amount_min(row->start_ns, other->start_ns);
    row->end_ns = amount_max(row->end_ns, other->end_ns);
    row->last_task_end_ns = amount_max(row->last_task_end_ns, other->last_task_end_ns);
    busy_time_append(&row->busy, &other->busy);
}

static void finish_row(struct view_run *run, void *group)
{
    struct row *row = group;

    (void)run;
    row->pid = row->process->pid;
    row->device_ns = busy_time_ns(&row->busy, row->tasks);
    if (row->closed_calls < row->calls)
        row->end_ns = KLAP_NONE;
    row->latency_ns = KLAP_NONE;
    if (row->end_ns != KLAP_NONE)
        row->latency_ns = elapsed_ns(row->start_ns, amount_max(row->end_ns, row->last_task_end_ns));
}

static bool keeps_row(const void *group)
{
    const struct row *row = group;

    return row->calls ? row->has_selected_span : row->has_selected_task;
}

const struct view steps_view = {
    .schema = SCHEMA("steps", "start_ns,pid,model,step"),
    .purpose = "latency and device time of each step",
    .row_groups = GROUPS_OF(struct row, step),
    .on_activity = on_activity,
    .merge_rows = merge_rows,
    .finish_row = finish_row,
    .keeps_row = keeps_row,
};
