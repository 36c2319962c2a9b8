#include <inttypes.h>

#include "analysis/views/scopes/family.h"
#include "analysis/views/scopes/tree.h"

struct row {
    int64_t pid, tid;
    const char *scope;
    int64_t calls, total_ns, self_ns, device_ns, tasks, unfinished;
    const char *kind, *name;
    int64_t lap, depth;
    const char *path;
};

static const struct column columns[] = {
    DETAIL(INTEGER, pid),        COLUMN(INTEGER, tid),       COLUMN(TEXT, scope),
    COLUMN(COUNT, calls),        COLUMN(DURATION, total_ns), COLUMN(DURATION, self_ns),
    COLUMN(DURATION, device_ns), COLUMN(COUNT, tasks),       DETAIL(COUNT, unfinished),
    DETAIL(TEXT, kind),          DETAIL(TEXT, name),         DETAIL(INTEGER, lap),
    DETAIL(INTEGER, depth),      DETAIL(TEXT, path),
};

static const char *label_of(struct string_pool *strings, const struct branch *branch)
{
    int indent = 2 * (int)branch->depth;

    if (branch->lap == KLAP_NONE)
        return string_pool_format(strings, "%*s%s", indent, "", branch->name);
    return string_pool_format(strings, "%*s%s #%" PRId64, indent, "", branch->name, branch->lap);
}

static void emit(struct view_run *run, const struct timeline_process *process, int64_t tid,
                 const struct branch *branch)
{
    struct row row = {
        .pid = process->pid,
        .tid = tid,
        .scope = label_of(run->strings, branch),
        .calls = branch->calls,
        .total_ns = branch->total_ns,
        .self_ns = branch->self_ns,
        .device_ns = busy_time_ns(&branch->busy, branch->tasks),
        .tasks = branch->tasks,
        .unfinished = branch->unfinished,
        .kind = span_kind_name(branch->kind),
        .name = branch->name,
        .lap = branch->lap,
        .depth = branch->depth,
        .path = branch->path,
    };

    if (view_check(run, row.scope))
        view_emit(run, &row);
}

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    tree_visit(run, process, emit);
}

const struct view scopes_view = {
    .schema = SCHEMA("scopes", ""),
    .purpose = "each thread's tree of scopes, with total, self and device time",
    .state_bytes = sizeof(struct tree),
    .on_process_begin = tree_on_process_begin,
    .on_span_begin = tree_on_span_begin,
    .on_span = tree_on_span,
    .on_task = tree_on_task,
    .on_process_end = on_process_end,
    .release = tree_release,
};
