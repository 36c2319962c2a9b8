#include "analysis/views/work/family.h"

struct row {
    const struct timeline_process *process;
    const char *model;
    int64_t step;
    int64_t pid, start_ns, end_ns, tasks, device_ns, latency_ns, calls, timed;
    int64_t closed_calls, last_task_end_ns;
    struct busy_time busy;
    bool inferred;
};

static const struct column columns[] = {
    COLUMN(TEXT, model),         COLUMN(INTEGER, step),        DETAIL(FLAG, inferred),
    COLUMN(TIME, start_ns),      DETAIL(TIME, end_ns),         COLUMN(COUNT, tasks),
    COLUMN(DURATION, device_ns), COLUMN(DURATION, latency_ns), DETAIL(COUNT, calls),
    DETAIL(COUNT, timed),        DETAIL(INTEGER, pid),
};

/* NULL outside any step. */
static struct row *row_of(struct view_run *run, const struct timeline_process *process,
                          const char *model, int64_t step)
{
    if (step == KLAP_NONE)
        return NULL;
    return view_group(run, &(struct row){.process = process,
                                         .model = model,
                                         .step = step,
                                         .start_ns = KLAP_NONE,
                                         .end_ns = KLAP_NONE,
                                         .last_task_end_ns = KLAP_NONE});
}

static void on_span(struct view_run *run, const struct timeline_span *span)
{
    if (span->kind != KLAP_SPAN_STEP)
        return;

    struct row *row = row_of(run, span->process, span->context.model, span->context.step);
    if (!row)
        return;
    row->calls++;
    row->closed_calls += span->status == SPAN_CLOSED;
    row->start_ns = amount_min(row->start_ns, span->start_ns);
    row->end_ns = amount_max(row->end_ns, span->end_ns);
}

static void on_task(struct view_run *run, const struct timeline_task *task)
{
    struct row *row = row_of(run, task->process, task->context.model, task->context.step);

    if (!row)
        return;
    row->tasks++;
    row->timed += task->status == TASK_OK;
    row->last_task_end_ns = amount_max(row->last_task_end_ns, task->end_ns);
}

static void on_slice(struct view_run *run, const struct slice *slice)
{
    struct row *row =
        row_of(run, slice->origin->queue->device->process, slice->origin->model, slice->step);

    if (row)
        busy_time_add(&row->busy, slice);
}

static void merge_rows(void *group, const void *other_group)
{
    struct row *row = group;
    const struct row *other = other_group;

    row->calls += other->calls;
    row->closed_calls += other->closed_calls;
    row->tasks += other->tasks;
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

const struct view steps_view = {
    .schema = SCHEMA("steps", "start_ns,pid,model,step"),
    .purpose = "latency and device time of each step",
    .row_groups = GROUPS_OF(struct row, step),
    .on_span = on_span,
    .on_task = on_task,
    .on_slice = on_slice,
    .merge_rows = merge_rows,
    .finish_row = finish_row,
};
