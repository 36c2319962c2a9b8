/* Builds one process's tree of scopes, and credits each task to the scope that launched it. */
#ifndef KERNLAP_ANALYSIS_VIEWS_SCOPES_TREE_H
#define KERNLAP_ANALYSIS_VIEWS_SCOPES_TREE_H

#include "analysis/views/view.h"
#include "core/base/id_map.h"

struct branch {
    struct branch *parent; /* NULL for a thread, whose id is then `lap`. */
    const char *name;
    int64_t kind, lap;

    struct branch *first_child, *last_child, *next_sibling;
    const char *path; /* The names from the top, without laps. */
    int64_t depth;
    int64_t calls, unfinished, total_ns, self_ns;
    int64_t tasks; /* With those of the branches below, as is `busy`. */
    struct busy_time busy;
    int64_t launcher_number; /* Counts from 1 the branches that launched tasks themselves. */
};

/* A view that uses the callbacks below has this at the start of its state. */
struct tree {
    struct groups branches;
    struct id_map threads;
    struct sorter *marks;
};

void tree_on_process_begin(struct view_run *run, const struct timeline_process *process);
void tree_on_span_begin(struct view_run *run, const struct timeline_span *span);
void tree_on_span(struct view_run *run, const struct timeline_span *span);
void tree_on_task(struct view_run *run, const struct timeline_task *task);
void tree_release(struct view_run *run);

typedef void branch_visitor(struct view_run *run, const struct timeline_process *process,
                            int64_t tid, const struct branch *branch);

/* Ends the process: visits its scopes, each before those inside it, and forgets them. */
void tree_visit(struct view_run *run, const struct timeline_process *process,
                branch_visitor *visit);

#endif
