#include <string.h>

#include "analysis/base/shape.h"
#include "analysis/base/sketch.h"
#include "analysis/views/work/family.h"

struct row {
    uint64_t global[3], local[3];
    const char *device, *name, *shapes;
    const char *global_size, *local_size;
    int64_t count, timed, total_ns, mean_ns, p50_ns, p99_ns;
    double share;
    struct sketch own_times;
};

static const struct column columns[] = {
    DETAIL(TEXT, device),       COLUMN(TEXT, name),       COLUMN(LIST, global_size),
    DETAIL(LIST, local_size),   COLUMN(TEXT, shapes),     COLUMN(COUNT, count),
    COLUMN(DURATION, total_ns), COLUMN(SHARE, share),     DETAIL(DURATION, mean_ns),
    COLUMN(DURATION, p50_ns),   DETAIL(DURATION, p99_ns), DETAIL(COUNT, timed),
};

struct state {
    int64_t total_ns;
};

/* Spares the making and hashing of a row's long key. An origin lasts as long as its process. */
struct known_origin {
    const struct task_origin *task;
    struct row *row;
};

static struct row *find_row(struct view_run *run, const struct task_origin *task)
{
    struct row initial = {.device = task->queue->device->name,
                          .name = task->name,
                          .shapes = task->shapes,
                          .total_ns = KLAP_NONE};

    memcpy(initial.global, task->global_size, sizeof initial.global);
    memcpy(initial.local, task->local_size, sizeof initial.local);
    return view_group(run, &initial);
}

static struct row *row_of(struct view_run *run, const struct task_origin *task)
{
    struct known_origin *known = view_side_group(run, &(struct known_origin){task, NULL});

    if (known && !known->row)
        known->row = find_row(run, task);
    return known ? known->row : NULL;
}

static void on_activity(struct view_run *run, const struct activity *activity)
{
    if (!activity->is_selected || !activity_is_kernel_launch(activity))
        return;

    struct row *row = row_of(run, activity->task);
    if (row)
        row->count++;
}

static void on_slice(struct view_run *run, const struct slice *slice)
{
    struct state *state = run->state;

    if (slice->own_ns == KLAP_NONE || !task_kind_computes(slice->origin->kind))
        return;

    struct row *row = row_of(run, slice->origin);
    if (!row)
        return;
    row->total_ns = amount_sum(row->total_ns, slice->own_ns);
    state->total_ns = amount_sum(state->total_ns, slice->own_ns);
    view_check(run, sketch_add(&row->own_times, slice->own_ns));
}

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    (void)process;
    groups_clear(&run->side_groups);
}

static void finish_row(struct view_run *run, void *group)
{
    const struct state *state = run->state;
    struct row *row = group;

    view_check(run, shape_of_work(run->strings, row->global, &row->global_size) &&
                        shape_of_work(run->strings, row->local, &row->local_size));
    row->timed = row->own_times.count;
    row->mean_ns = row->timed ? row->total_ns / row->timed : KLAP_NONE;
    row->p50_ns = sketch_percentile(&row->own_times, 50);
    row->p99_ns = sketch_percentile(&row->own_times, 99);
    row->share = amount_share(row->total_ns, state->total_ns);
}

static void release(struct view_run *run)
{
    for (struct row *row = NULL; (row = groups_next(&run->row_groups, row));)
        sketch_clear(&row->own_times);
}

const struct view kernel_sizes_view = {
    .schema = SCHEMA("kernel_sizes", "-total_ns,-count,name"),
    .purpose = "each kernel by launch size and argument shapes",
    .row_groups = GROUPS_OF(struct row, shapes),
    .side_groups = GROUPS_OF(struct known_origin, task),
    .state_bytes = sizeof(struct state),
    .on_activity = on_activity,
    .on_slice = on_slice,
    .on_process_end = on_process_end,
    .finish_row = finish_row,
    .release = release,
};
