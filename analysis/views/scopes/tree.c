#include "analysis/views/scopes/tree.h"

#include <stdlib.h>

#include "analysis/base/sorter.h"
#include "core/format/rows.h"

/* Further laps share a branch without a number, so that memory does not grow with the trace. */
enum { MAX_BRANCHES_WITH_LAPS = 1 << 16 };

struct open_branch {
    struct branch *branch;
    int64_t children_ns;
};

struct scope_stack {
    ARRAY(struct open_branch) open;
    size_t excess_depth; /* Only a crafted trace has any. */
    int64_t last_ns;
};

/* Spans and tasks come in no common order, so both are sorted by thread and time. */
struct mark {
    int64_t tid, time_ns;
    struct branch *innermost;           /* From this time on. */
    const struct timeline_queue *queue; /* If set, this is a launch instead, with these times. */
    int64_t start_ns, end_ns;
};

static int compare_marks(const void *left_mark, const void *right_mark, void *user)
{
    const struct mark *left = left_mark, *right = right_mark;

    (void)user;
    if (left->tid != right->tid)
        return COMPARE(left->tid, right->tid);
    if (left->time_ns != right->time_ns)
        return COMPARE(left->time_ns, right->time_ns);
    return COMPARE(left->queue != NULL, right->queue != NULL);
}

void tree_on_process_begin(struct view_run *run, const struct timeline_process *process)
{
    struct tree *tree = run->state;

    (void)process;
    tree->branches = (struct groups)GROUPS_OF(struct branch, lap);
    tree->marks = sorter_create(
        &(struct sorter_options){.record_bytes = sizeof(struct mark), .compare = compare_marks});
    view_check(run, tree->marks);
}

static void add_mark(struct tree *tree, const struct mark *mark)
{
    if (tree->marks)
        sorter_add(tree->marks, mark);
}

static struct branch *thread_branch(struct tree *tree, int64_t tid)
{
    return groups_get(&tree->branches, &(struct branch){.lap = tid, .depth = -1});
}

/* NULL when out of memory, which a `parent` of NULL stands for too. */
static struct branch *child_branch(struct view_run *run, struct branch *parent,
                                   const struct timeline_span *span)
{
    struct tree *tree = run->state;
    struct branch key = {
        parent, span->name, span->kind, span->lap, .total_ns = KLAP_NONE, .self_ns = KLAP_NONE};

    if (groups_count(&tree->branches) >= MAX_BRANCHES_WITH_LAPS)
        key.lap = KLAP_NONE;
    struct branch *branch = parent ? groups_get(&tree->branches, &key) : NULL;
    if (branch && !branch->path) {
        branch->path = parent->path
                           ? string_pool_format(run->strings, "%s/%s", parent->path, span->name)
                           : span->name;
        branch->depth = parent->depth + 1;
        if (!branch->path)
            branch = NULL;
        else if (parent->last_child)
            parent->last_child = parent->last_child->next_sibling = branch;
        else
            parent->last_child = parent->first_child = branch;
    }
    view_check(run, branch);
    return branch;
}

static struct open_branch *innermost(struct scope_stack *stack)
{
    return stack->open.count ? &stack->open.items[stack->open.count - 1] : NULL;
}

static void mark_innermost(struct tree *tree, struct scope_stack *stack, int64_t tid,
                           int64_t time_ns)
{
    stack->last_ns = amount_max(stack->last_ns, time_ns);
    add_mark(tree, &(struct mark){.tid = tid,
                                  .time_ns = stack->last_ns,
                                  .innermost = innermost(stack) ? innermost(stack)->branch : NULL});
}

/* NULL if the span has no place on a stack. */
static struct scope_stack *stack_of(struct view_run *run, const struct timeline_span *span)
{
    struct tree *tree = run->state;

    if (span->kind > KLAP_SPAN_SCOPE || span->is_reported || run->is_out_of_memory)
        return NULL;
    struct scope_stack *stack = id_map_obtain(&tree->threads, span->tid, sizeof *stack);
    view_check(run, stack);
    return stack;
}

void tree_on_span_begin(struct view_run *run, const struct timeline_span *span)
{
    struct scope_stack *stack = stack_of(run, span);

    if (!stack)
        return;
    if (stack->open.count == MAX_SPAN_DEPTH) {
        stack->excess_depth++;
        return;
    }
    struct branch *parent =
        stack->open.count ? innermost(stack)->branch : thread_branch(run->state, span->tid);
    struct open_branch open = {child_branch(run, parent, span), 0};
    if (open.branch && ARRAY_PUSH(&stack->open, open))
        mark_innermost(run->state, stack, span->tid, span->start_ns);
    else
        view_check(run, false);
}

/* Returns the time that the call is known to have taken from its parent. */
static int64_t add_call(struct branch *branch, const struct timeline_span *span,
                        int64_t children_ns)
{
    int64_t time_ns = elapsed_ns(span->start_ns, span->end_ns);

    branch->calls++;
    branch->unfinished += time_ns == KLAP_NONE;
    branch->total_ns = amount_sum(branch->total_ns, time_ns);
    branch->self_ns = amount_sum(branch->self_ns, elapsed_ns(children_ns, time_ns));
    return amount_max(time_ns, children_ns);
}

static void add_reported(struct view_run *run, const struct timeline_span *span)
{
    struct branch *branch = child_branch(run, thread_branch(run->state, span->tid), span);

    if (branch)
        add_call(branch, span, 0);
}

void tree_on_span(struct view_run *run, const struct timeline_span *span)
{
    struct scope_stack *stack = stack_of(run, span);

    if (span->is_reported && span->kind <= KLAP_SPAN_SCOPE)
        add_reported(run, span);
    if (!stack || !innermost(stack))
        return;
    if (stack->excess_depth) {
        stack->excess_depth--;
        return;
    }
    struct open_branch closed = stack->open.items[--stack->open.count];
    int64_t taken_ns = add_call(closed.branch, span, closed.children_ns);
    if (innermost(stack))
        innermost(stack)->children_ns = amount_sum(innermost(stack)->children_ns, taken_ns);
    /* If its end is lost, later launches go to its parent, which is sure to hold them. */
    if (span->status != SPAN_OPEN)
        mark_innermost(run->state, stack, span->tid, span->end_ns);
}

void tree_on_task(struct view_run *run, const struct timeline_task *task)
{
    add_mark(run->state, &(struct mark){task->launch_tid, task->launch_start_ns, NULL, task->queue,
                                        task->start_ns, task->end_ns});
}

/* A slice tells only of its task's step, so that stands for the index of the task's branch. */
typedef ARRAY(struct branch *) branch_list;

static void add_slice(void *launchers, const struct slice *slice)
{
    if (slice->step == KLAP_NONE)
        return;
    for (struct branch *branch = ((branch_list *)launchers)->items[slice->step]; branch;
         branch = branch->parent)
        busy_time_add(&branch->busy, slice);
}

static bool add_launch(struct device_time *time, branch_list *launchers, struct branch *launcher,
                       const struct mark *launch)
{
    if (launcher && !launcher->launcher_number) {
        if (!ARRAY_PUSH(launchers, launcher))
            return false;
        launcher->launcher_number = (int64_t)launchers->count;
    }
    for (struct branch *branch = launcher; branch; branch = branch->parent)
        branch->tasks++;
    device_time_add(time, &(struct timeline_task){
                              .queue = launch->queue,
                              .context.step = launcher ? launcher->launcher_number - 1 : KLAP_NONE,
                              .start_ns = launch->start_ns,
                              .end_ns = launch->end_ns,
                          });
    return true;
}

static bool credit_tasks(struct tree *tree)
{
    struct device_time *time = device_time_create(NULL);
    branch_list launchers = {0};
    struct mark current = {0};
    bool succeeded = time != NULL;

    for (const struct mark *mark; succeeded && (mark = sorter_next(tree->marks));) {
        if (mark->queue)
            succeeded = add_launch(time, &launchers,
                                   mark->tid == current.tid ? current.innermost : NULL, mark);
        else
            current = *mark;
    }
    succeeded = succeeded && sorter_status(tree->marks, NULL) == KLAP_OK &&
                device_time_sweep(time, add_slice, &launchers, NULL) == KLAP_OK;
    device_time_destroy(time);
    free(launchers.items);
    return succeeded;
}

static const struct branch *next_branch(const struct branch *branch)
{
    if (branch->first_child)
        return branch->first_child;
    while (branch && !branch->next_sibling)
        branch = branch->parent;
    return branch ? branch->next_sibling : NULL;
}

void tree_visit(struct view_run *run, const struct timeline_process *process, branch_visitor *visit)
{
    struct tree *tree = run->state;

    if (!run->is_out_of_memory && view_check(run, credit_tasks(tree)))
        for (const struct branch *top = NULL; (top = groups_next(&tree->branches, top));)
            for (const struct branch *branch = top->parent ? NULL : top->first_child; branch;
                 branch = next_branch(branch))
                visit(run, process, top->lap, branch);
    tree_release(run);
}

static void free_stack(void *stack)
{
    free(((struct scope_stack *)stack)->open.items);
    free(stack);
}

void tree_release(struct view_run *run)
{
    struct tree *tree = run->state;

    groups_clear(&tree->branches);
    id_map_clear(&tree->threads, free_stack);
    sorter_destroy(tree->marks);
    tree->marks = NULL;
}
