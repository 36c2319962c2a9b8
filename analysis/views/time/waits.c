#include <stdlib.h>

#include "analysis/views/time/family.h"

struct row {
    const char *call, *model, *node, *for_task, *for_model, *for_node;
    int64_t wait_ns, calls, total_ns, max_ns;
    double share;
};

static const struct column columns[] = {
    COLUMN(TEXT, call),         DETAIL(TEXT, model),      COLUMN(TEXT, node),
    COLUMN(TEXT, for_task),     DETAIL(TEXT, for_model),  COLUMN(TEXT, for_node),
    COLUMN(DURATION, wait_ns),  COLUMN(SHARE, share),     DETAIL(COUNT, calls),
    DETAIL(DURATION, total_ns), DETAIL(DURATION, max_ns),
};

/* A blocking call in one node, whatever it waited for. */
struct caller {
    const char *call, *model, *node;
    int64_t calls, total_ns, max_ns;
};

struct open_wait {
    struct activity span;
    int64_t charged_until_ns;
    int64_t idle_ns; /* Before that, in which nothing that it waited for ran. */
};

struct state {
    ARRAY(struct open_wait) waits;
    ARRAY(struct activity) running; /* Slices, of which a queue has one at a time. */
    int64_t wait_ns;
};

/* `task` is NULL for the time in which nothing ran. */
static void charge(struct view_run *run, const struct open_wait *wait, const struct activity *task,
                   int64_t wait_ns)
{
    struct state *state = run->state;
    struct row *row = view_group(run, &(struct row){.call = wait->span.name,
                                                    .model = wait->span.model,
                                                    .node = wait->span.node,
                                                    .for_task = task ? task->name : NULL,
                                                    .for_model = task ? task->model : NULL,
                                                    .for_node = task ? task->node : NULL});

    if (!row)
        return;
    row->wait_ns = amount_sum(row->wait_ns, wait_ns);
    state->wait_ns = amount_sum(state->wait_ns, wait_ns);
}

static void charge_overlap(struct view_run *run, struct open_wait *wait,
                           const struct activity *slice)
{
    int64_t from_ns = amount_max(wait->charged_until_ns, slice->start_ns);
    int64_t to_ns = amount_min(wait->span.end_ns, slice->end_ns);

    if (to_ns <= from_ns || (wait->span.queue && wait->span.queue != slice->queue))
        return;
    charge(run, wait, slice, elapsed_ns(from_ns, to_ns));
    wait->idle_ns = amount_sum(wait->idle_ns, elapsed_ns(wait->charged_until_ns, from_ns));
    wait->charged_until_ns = to_ns;
}

static void pass_time(struct view_run *run, int64_t now_ns)
{
    struct state *state = run->state;
    size_t kept = 0;

    for (size_t i = 0; i < state->waits.count; i++) {
        struct open_wait *wait = &state->waits.items[i];
        if (wait->span.end_ns > now_ns) {
            state->waits.items[kept++] = *wait;
            continue;
        }
        int64_t idle_ns =
            amount_sum(wait->idle_ns, elapsed_ns(wait->charged_until_ns, wait->span.end_ns));
        if (idle_ns > 0)
            charge(run, wait, NULL, idle_ns);
    }
    state->waits.count = kept;
    for (size_t i = state->running.count; i-- > 0;)
        if (state->running.items[i].end_ns <= now_ns)
            state->running.items[i] = state->running.items[--state->running.count];
}

static void count_call(struct view_run *run, const struct activity *span)
{
    struct caller *caller =
        view_side_group(run, &(struct caller){span->name, span->model, span->node, 0, 0, 0});
    int64_t wait_ns = elapsed_ns(span->start_ns, span->end_ns);

    if (!caller)
        return;
    caller->calls++;
    caller->total_ns = amount_sum(caller->total_ns, wait_ns);
    caller->max_ns = amount_max(caller->max_ns, wait_ns);
}

static void on_activity(struct view_run *run, const struct activity *activity)
{
    struct state *state = run->state;

    if (activity_is_wait(activity) && activity->is_selected) {
        struct open_wait wait = {*activity, activity->start_ns, 0};
        count_call(run, activity);
        pass_time(run, activity->start_ns);
        for (size_t i = 0; i < state->running.count; i++)
            charge_overlap(run, &wait, &state->running.items[i]);
        view_check(run, ARRAY_PUSH(&state->waits, wait));
    } else if (activity->kind == ACTIVITY_SLICE && activity->part != PART_NONE) {
        pass_time(run, activity->start_ns);
        for (size_t i = 0; i < state->waits.count; i++)
            charge_overlap(run, &state->waits.items[i], activity);
        view_check(run, ARRAY_PUSH(&state->running, *activity));
    }
}

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    (void)process;
    pass_time(run, INT64_MAX);
}

static void finish_row(struct view_run *run, void *group)
{
    const struct state *state = run->state;
    struct row *row = group;
    const struct caller *caller =
        view_side_group(run, &(struct caller){row->call, row->model, row->node, 0, 0, 0});

    row->share = amount_share(row->wait_ns, state->wait_ns);
    if (!caller)
        return;
    row->calls = caller->calls;
    row->total_ns = caller->total_ns;
    row->max_ns = caller->max_ns;
}

static void release(struct view_run *run)
{
    struct state *state = run->state;

    free(state->waits.items);
    free(state->running.items);
}

const struct view waits_view = {
    .schema = SCHEMA("waits", "-total_ns,call,model,node,-wait_ns"),
    .purpose = "blocking calls, charged to the work that they waited for",
    .row_groups = GROUPS_OF(struct row, for_node),
    .side_groups = GROUPS_OF(struct caller, node),
    .state_bytes = sizeof(struct state),
    .on_activity = on_activity,
    .on_process_end = on_process_end,
    .finish_row = finish_row,
    .release = release,
};
