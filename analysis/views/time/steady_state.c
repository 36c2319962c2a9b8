#include "analysis/views/time/steady_state.h"

#include <string.h>

#include "analysis/base/amounts.h"

struct steady_state steady_state_empty(void)
{
    return (struct steady_state){.all = parts_empty(),
                                 .host = parts_empty(),
                                 .transfers = parts_empty(),
                                 .last_end_ns = KLAP_NONE};
}

/* What is running goes on into the new phase. */
static void restart(struct parts *parts, enum phase phase, int64_t now_ns)
{
    parts_advance(parts, now_ns);
    memset(parts->total_ns, 0, sizeof parts->total_ns);
    parts->until_ns[PART_HOST] = phase == PHASE_NO_STEPS ? INT64_MAX : KLAP_NONE;
}

static enum phase phase_begun_by(const struct activity *activity)
{
    if (activity->kind == ACTIVITY_STEP && activity->end_ns != KLAP_NONE)
        return activity->is_warm_up ? PHASE_FIRST_STEPS : PHASE_LATER_STEPS;
    return activity->kind == ACTIVITY_LAUNCH ? PHASE_NO_STEPS : PHASE_NO_WORK;
}

/* A first step's tasks still count once later steps have begun, since those wait behind them. */
static bool counts(const struct steady_state *state, const struct activity *activity)
{
    if (state->phase <= PHASE_NO_STEPS)
        return true;
    return activity->step != KLAP_NONE &&
           (state->phase == PHASE_FIRST_STEPS || !activity->is_warm_up ||
            activity->kind == ACTIVITY_SLICE);
}

void steady_state_add(struct steady_state *state, const struct activity *activity)
{
    enum phase phase = phase_begun_by(activity);

    if (!activity->is_selected)
        return;
    if (phase > state->phase) {
        restart(&state->all, phase, activity->start_ns);
        restart(&state->host, phase, activity->start_ns);
        restart(&state->transfers, phase, activity->start_ns);
        state->steps = state->tasks = state->timed = state->kernels = state->waits = 0;
        state->phase = phase;
    }
    if (!counts(state, activity))
        return;
    if (state->phase == PHASE_NO_STEPS && activity->start_ns > state->last_end_ns &&
        !state->is_past_work) {
        state->all_at_last_end = state->all;
        state->host_at_last_end = state->host;
        state->is_past_work = true;
    }
    if (activity_is_of_task(activity)) {
        state->last_end_ns = amount_max(state->last_end_ns, activity->end_ns);
        state->is_past_work = false;
    }
    parts_add(&state->all, activity);
    if (activity->kind != ACTIVITY_SLICE)
        parts_add(&state->host, activity);
    else if (activity->part == PART_UPLOAD || activity->part == PART_TRANSFER)
        parts_add(&state->transfers, activity);
    if (activity->kind == ACTIVITY_LAUNCH && activity->task->kind != KLAP_TASK_SYNC) {
        state->tasks++;
        state->timed += activity->task->is_timed;
    }
    state->steps += phase >= PHASE_FIRST_STEPS;
    state->kernels += activity_is_kernel_launch(activity);
    state->waits += activity_is_wait(activity);
    state->has_inferred_steps |= activity->is_inferred;
}

void steady_state_finish(struct steady_state *state)
{
    int64_t end_ns = state->phase > PHASE_NO_STEPS ? INT64_MAX : state->last_end_ns;

    if (state->phase == PHASE_NO_STEPS && state->is_past_work) {
        state->all = state->all_at_last_end;
        state->host = state->host_at_last_end;
    }
    parts_advance(&state->all, end_ns);
    parts_advance(&state->host, end_ns);
    parts_advance(&state->transfers, end_ns);
}
