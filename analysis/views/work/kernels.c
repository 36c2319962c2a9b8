#include "analysis/base/sketch.h"
#include "analysis/views/work/family.h"

struct row {
    const char *device, *name, *kind;
    int64_t count, timed, total_ns, mean_ns, p50_ns, p99_ns, min_ns, max_ns, busy_ns;
    double share;
    struct sketch own_times;
    struct busy_time busy;
};

static const struct column columns[] = {
    DETAIL(TEXT, device),       COLUMN(TEXT, name),        COLUMN(COUNT, count),
    COLUMN(DURATION, total_ns), COLUMN(DURATION, mean_ns), COLUMN(DURATION, p50_ns),
    COLUMN(DURATION, p99_ns),   COLUMN(SHARE, share),      DETAIL(DURATION, min_ns),
    DETAIL(DURATION, max_ns),   DETAIL(DURATION, busy_ns), DETAIL(COUNT, timed),
    DETAIL(TEXT, kind),
};

struct state {
    int64_t total_ns;
};

/* NULL for a task that only moves data or waits. */
static struct row *row_of(struct view_run *run, const struct timeline_queue *queue,
                          const char *name, enum klap_task_kind kind)
{
    if (!task_kind_computes(kind))
        return NULL;

    const char *key[] = {queue->device->name, name, task_kind_name(kind)};
    struct row *row = groups_recall(&run->row_groups, key);
    return row ? row
               : view_group(run, &(struct row){.device = key[0],
                                               .name = key[1],
                                               .kind = key[2],
                                               .total_ns = KLAP_NONE});
}

static void on_task(struct view_run *run, const struct timeline_task *task)
{
    struct row *row = row_of(run, task->queue, task->name, task->kind);

    if (row)
        row->count++;
}

static void on_slice(struct view_run *run, const struct slice *slice)
{
    struct state *state = run->state;
    struct row *row = row_of(run, slice->origin->queue, slice->origin->name, slice->origin->kind);

    if (!row)
        return;
    busy_time_add(&row->busy, slice);
    row->total_ns = amount_sum(row->total_ns, slice->own_ns);
    state->total_ns = amount_sum(state->total_ns, slice->own_ns);
    view_check(run, sketch_add(&row->own_times, slice->own_ns));
}

static void finish_row(struct view_run *run, void *group)
{
    const struct state *state = run->state;
    struct row *row = group;

    row->timed = row->own_times.count;
    row->mean_ns = row->timed ? row->total_ns / row->timed : KLAP_NONE;
    row->min_ns = sketch_percentile(&row->own_times, 0);
    row->p50_ns = sketch_percentile(&row->own_times, 50);
    row->p99_ns = sketch_percentile(&row->own_times, 99);
    row->max_ns = sketch_percentile(&row->own_times, 100);
    row->busy_ns = busy_time_ns(&row->busy, row->count);
    row->share = amount_share(row->total_ns, state->total_ns);
}

static void release(struct view_run *run)
{
    for (struct row *row = NULL; (row = groups_next(&run->row_groups, row));)
        sketch_clear(&row->own_times);
}

const struct view kernels_view = {
    .schema = SCHEMA("kernels", "-total_ns,-count,name"),
    .purpose = "count and device time of each kernel",
    .row_groups = GROUPS_OF(struct row, kind),
    .state_bytes = sizeof(struct state),
    .on_task = on_task,
    .on_slice = on_slice,
    .finish_row = finish_row,
    .release = release,
};
