#include "analysis/views/time/family.h"
#include "analysis/views/time/steady_state.h"

enum { FEWEST_KERNELS_TO_BATCH = 3 };

struct row {
    const char *limit, *basis;
    int64_t pid, rank, wall_ns, steps, tasks, timed, kernels, waits;
    double kernel_share, transfer_share, host_share, wait_share;
    double call_share, transfer_busy_share, host_busy_share;
    bool waits_on_each;
};

static const struct column columns[] = {
    COLUMN(INTEGER, pid),
    COLUMN(INTEGER, rank),
    COLUMN(TEXT, limit),
    COLUMN(SHARE, kernel_share),
    COLUMN(SHARE, transfer_share),
    COLUMN(SHARE, host_share),
    COLUMN(SHARE, wait_share),
    DETAIL(DURATION, wall_ns),
    DETAIL(TEXT, basis),
    DETAIL(FLAG, waits_on_each),
    DETAIL(SHARE, call_share),
    DETAIL(SHARE, transfer_busy_share),
    DETAIL(SHARE, host_busy_share),
    DETAIL(COUNT, steps),
    DETAIL(COUNT, kernels),
    DETAIL(COUNT, waits),
    DETAIL(COUNT, tasks),
    DETAIL(COUNT, timed),
};

static void on_process_begin(struct view_run *run, const struct timeline_process *process)
{
    (void)process;
    *(struct steady_state *)run->state = steady_state_empty();
}

static void on_activity(struct view_run *run, const struct activity *activity)
{
    steady_state_add(run->state, activity);
}

/* The largest share decides, but for three cases in which it would mislead. */
static const char *limit_of(const struct row *row)
{
    /* Each wait empties the queue, so the next launch call leaves the device idle as well. */
    double exposed = row->waits_on_each ? row->call_share : 0;
    double waiting = row->wait_share + exposed, host = row->host_share - exposed;
    /* Kernels hide the transfers that overlap them. */
    bool transfers_lead = row->transfer_busy_share > row->kernel_share;
    double device = transfers_lead ? row->transfer_busy_share : row->kernel_share;

    if (row->timed * 2 <= row->tasks || row->wall_ns == 0)
        return NULL;
    if (waiting > host && (waiting > device || (row->waits_on_each && waiting > 1.0 / 3)))
        return "waiting";
    /* They also hide the work of a host that cannot keep the device fed. */
    if (host > device || (host > 0.25 && row->host_busy_share - exposed > device))
        return "host";
    return transfers_lead ? "transfers" : "kernels";
}

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    static const char *const bases[] = {
        [PHASE_NO_STEPS] = "whole run",
        [PHASE_FIRST_STEPS] = "first step",
        [PHASE_LATER_STEPS] = "later steps",
    };
    struct steady_state *state = run->state;

    steady_state_finish(state);
    if (state->tasks == 0)
        return;

    const struct parts *all = &state->all;
    int64_t wall_ns = parts_sum(all, PART_KERNEL, PART_HOST);
    int64_t marked_steps = state->has_inferred_steps ? 0 : state->steps;
    struct row row = {
        .pid = process->pid,
        .rank = process->rank,
        .basis = bases[state->phase],
        .wall_ns = wall_ns,
        .kernel_share = amount_share(parts_sum(all, PART_KERNEL, PART_COLLECTIVE), wall_ns),
        .transfer_share = amount_share(parts_sum(all, PART_UPLOAD, PART_TRANSFER), wall_ns),
        .wait_share = amount_share(all->total_ns[PART_WAIT], wall_ns),
        .host_share = amount_share(parts_sum(all, PART_COMPILE, PART_HOST), wall_ns),
        .call_share = amount_share(all->total_ns[PART_CALL], wall_ns),
        .transfer_busy_share =
            amount_share(parts_sum(&state->transfers, PART_UPLOAD, PART_TRANSFER), wall_ns),
        .host_busy_share = amount_share(parts_sum(&state->host, PART_COMPILE, PART_HOST), wall_ns),
        .steps = state->steps,
        .tasks = state->tasks,
        .timed = state->timed,
        .kernels = state->kernels,
        .waits = state->waits,
        .waits_on_each = state->waits * 5 >= state->kernels * 4 &&
                         state->kernels >= FEWEST_KERNELS_TO_BATCH * amount_max(marked_steps, 1),
    };
    row.limit = limit_of(&row);
    view_emit(run, &row);
}

const struct view limits_view = {
    .schema = SCHEMA("limits", "-wall_ns"),
    .purpose = "what limits each process: kernels, transfers, the host or waiting",
    .state_bytes = sizeof(struct steady_state),
    .on_process_begin = on_process_begin,
    .on_activity = on_activity,
    .on_process_end = on_process_end,
};
