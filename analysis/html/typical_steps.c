#include "analysis/html/typical_steps.h"

#include "analysis/base/amounts.h"
#include "analysis/base/item_names.h"

/* Of spans, and of tasks, in one step. */
enum { MARK_LIMIT = 1000 };

struct typical_steps typical_steps_begin(struct page *page, const struct step_series_list *list)
{
    struct typical_steps steps = {.page = page};

    for (; steps.count < list->count && steps.count < TYPICAL_STEP_LIMIT; steps.count++)
        steps.items[steps.count] = (struct typical_step){
            .series = &list->items[steps.count], .spans = json_array(), .tasks = json_array()};
    return steps;
}

static bool overlaps(const struct step_series *series, int64_t start_ns, int64_t end_ns)
{
    return start_ns != KLAP_NONE && end_ns >= series->typical.start_ns &&
           start_ns <= amount_sum(series->typical.start_ns, series->typical.latency_ns);
}

/* The items of an inferred step need not carry its number, so their time decides. */
static bool belongs(const struct step_series *series, const struct timeline_context *context,
                    int64_t time_ns)
{
    bool has_number = context->step == series->typical.step ||
                      (series->typical.is_inferred && context->step == KLAP_NONE &&
                       time_ns < series->typical.end_ns);

    return has_number && context->model == series->model && overlaps(series, time_ns, time_ns);
}

static bool has_room(struct typical_step *step, const json_t *marks)
{
    bool fits = json_array_size(marks) < MARK_LIMIT;

    step->left_out_count += !fits;
    return fits;
}

void typical_steps_add_span(struct typical_steps *steps, const struct timeline_span *span)
{
    if (span->kind == KLAP_SPAN_MODEL || span->kind == KLAP_SPAN_STEP || span->end_ns == KLAP_NONE)
        return;
    for (struct typical_step *step = steps->items; step < steps->items + steps->count; step++) {
        int64_t origin_ns = step->series->typical.start_ns;
        if (span->process->pid != step->series->pid ||
            !belongs(step->series, &span->context, span->start_ns) || !has_room(step, step->spans))
            continue;
        chart_append(steps->page, step->spans,
                     json_pack("{so ss? so so so so}", "name", chart_text(span->name), "kind",
                               span->kind == KLAP_SPAN_WAIT ? "wait" : span_kind_name(span->kind),
                               "tid", chart_amount(span->tid), "thread",
                               chart_text(timeline_thread_name(span->process->timeline, span->tid)),
                               "start", chart_time(span->start_ns, origin_ns), "end",
                               chart_time(span->end_ns, origin_ns)));
    }
}

static json_t *mark_of(const struct timeline_task *task, int64_t origin_ns, bool is_own)
{
    json_t *launch = is_own ? json_pack("{so so so so}", "name", chart_text(task->api), "tid",
                                        chart_amount(task->launch_tid), "start",
                                        chart_time(task->launch_start_ns, origin_ns), "end",
                                        chart_time(task->launch_end_ns, origin_ns))
                            : json_null();

    return json_pack("{so ss? so so so so so so so so}", "name", chart_text(task->name), "kind",
                     task_kind_name(task->kind), "model", chart_text(task->context.model), "node",
                     chart_text(task->context.node), "device",
                     chart_text(task->queue->device->name), "queue", chart_text(task->queue->name),
                     "start", chart_time(task->start_ns, origin_ns), "end",
                     chart_time(task->end_ns, origin_ns), "error", chart_amount(task->error_ns),
                     "launch", launch);
}

/* Other work that held a queue during the step is kept too, since it explains gaps. */
void typical_steps_add_task(struct typical_steps *steps, const struct timeline_task *task)
{
    for (struct typical_step *step = steps->items; step < steps->items + steps->count; step++) {
        const struct step_series *series = step->series;
        if (task->process->pid != series->pid)
            continue;

        bool is_own = belongs(series, &task->context, task->launch_start_ns);
        if (task->status != TASK_OK)
            step->untimed_count += is_own;
        else if ((is_own || overlaps(series, task->start_ns, task->end_ns)) &&
                 has_room(step, step->tasks))
            chart_append(steps->page, step->tasks, mark_of(task, series->typical.start_ns, is_own));
    }
}

void typical_steps_end(struct typical_steps *steps)
{
    if (steps->count == 0)
        return;

    json_t *charted = json_array();
    for (struct typical_step *step = steps->items; step < steps->items + steps->count; step++) {
        const struct step_series *series = step->series;
        chart_append(
            steps->page, charted,
            json_pack("{so so so sb so so so so so so}", "model", chart_text(series->model), "pid",
                      chart_amount(series->pid), "step", chart_amount(series->typical.step),
                      "isInferred", series->typical.is_inferred, "latency",
                      chart_amount(series->typical.latency_ns), "count",
                      chart_amount(series->count), "leftOut", chart_amount(step->left_out_count),
                      "untimed", chart_amount(step->untimed_count), "spans", step->spans, "tasks",
                      step->tasks));
    }
    chart_put(steps->page, "timeline", "A typical step", charted);
}
