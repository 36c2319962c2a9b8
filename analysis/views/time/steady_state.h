/* Where the time of a process goes once it has warmed up: in its steps but for each model's first;
 * failing those, in the first steps; failing those, from its first launch to its last task. */
#ifndef KERNLAP_ANALYSIS_VIEWS_TIME_STEADY_STATE_H
#define KERNLAP_ANALYSIS_VIEWS_TIME_STEADY_STATE_H

#include "analysis/views/time/parts.h"

enum phase { PHASE_NO_WORK, PHASE_NO_STEPS, PHASE_FIRST_STEPS, PHASE_LATER_STEPS };

struct steady_state {
    enum phase phase;
    struct parts all;
    struct parts host, transfers; /* Each as if nothing else went on. */
    int64_t steps, tasks, timed, kernels, waits;
    bool has_inferred_steps;

    /* Without steps, what the host does after the last task must be taken back. */
    bool is_past_work;
    int64_t last_end_ns;
    struct parts all_at_last_end, host_at_last_end;
};

struct steady_state steady_state_empty(void);
void steady_state_add(struct steady_state *state, const struct activity *activity);
void steady_state_finish(struct steady_state *state);

#endif
