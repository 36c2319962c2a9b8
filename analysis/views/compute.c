#include "analysis/views/compute.h"

#include <stdlib.h>

struct audience {
    struct view_run *runs;
    size_t count;
    bool wants_slices;
    struct device_time *device_time; /* Of the current process. */
    enum klap_status status;
    struct klap_error *error;
};

#define TELL_EACH_VIEW(audience, callback, item)                                                   \
    for (struct view_run *run = (audience)->runs; run < (audience)->runs + (audience)->count;      \
         run++)                                                                                    \
        if (run->view->callback)                                                                   \
    run->view->callback(run, item)

#define DEFINE_RELAY(callback, item_type)                                                          \
    static void callback(void *user, const struct item_type *item)                                 \
    {                                                                                              \
        TELL_EACH_VIEW((struct audience *)user, callback, item);                                   \
    }

DEFINE_RELAY(on_span_begin, timeline_span)
DEFINE_RELAY(on_span, timeline_span)
DEFINE_RELAY(on_event, timeline_event)
DEFINE_RELAY(on_memory, timeline_memory_change)
DEFINE_RELAY(on_record, timeline_record)
DEFINE_RELAY(on_slice, slice)

static void on_process_begin(void *user, const struct timeline_process *process)
{
    struct audience *audience = user;

    if (audience->wants_slices && audience->status == KLAP_OK) {
        audience->device_time = device_time_create();
        if (!audience->device_time)
            audience->status = klap_error_set(audience->error, KLAP_NO_MEMORY, "out of memory");
    }
    TELL_EACH_VIEW(audience, on_process_begin, process);
}

static void on_task(void *user, const struct timeline_task *task)
{
    struct audience *audience = user;

    if (audience->device_time)
        device_time_add(audience->device_time, task);
    TELL_EACH_VIEW(audience, on_task, task);
}

static void on_process_end(void *user, const struct timeline_process *process)
{
    struct audience *audience = user;

    if (audience->device_time)
        audience->status =
            device_time_sweep(audience->device_time, on_slice, audience, audience->error);
    device_time_destroy(audience->device_time);
    audience->device_time = NULL;
    TELL_EACH_VIEW(audience, on_process_end, process);
}

/* Asks the timeline only for what some view takes. */
static enum klap_status play(struct trace *trace, struct audience *audience)
{
    struct timeline_consumer consumer = {
        .user = audience, .on_process_begin = on_process_begin, .on_process_end = on_process_end};

    for (size_t i = 0; i < audience->count; i++) {
        const struct view *view = audience->runs[i].view;
        audience->wants_slices |= view->on_slice != NULL;
        consumer.on_span_begin = view->on_span_begin ? on_span_begin : consumer.on_span_begin;
        consumer.on_span = view->on_span ? on_span : consumer.on_span;
        consumer.on_task = view->on_task || view->on_slice ? on_task : consumer.on_task;
        consumer.on_event = view->on_event ? on_event : consumer.on_event;
        consumer.on_memory = view->on_memory ? on_memory : consumer.on_memory;
        consumer.on_record = view->on_record ? on_record : consumer.on_record;
    }
    if (consumer.on_span_begin || consumer.on_span || consumer.on_task || consumer.on_event ||
        consumer.on_memory || consumer.on_record) {
        enum klap_status status = trace_play(trace, &consumer, audience->error);
        device_time_destroy(audience->device_time);
        return status == KLAP_OK ? audience->status : status;
    }

    const struct timeline_process *process;
    for (size_t i = 0; (process = trace_process_at(trace, i)); i++) {
        on_process_begin(audience, process);
        on_process_end(audience, process);
    }
    return KLAP_OK;
}

enum klap_status views_compute(struct trace *trace, const struct view *const *views, size_t count,
                               struct table **out_tables, struct klap_error *out_error)
{
    struct audience audience = {.runs = calloc(count, sizeof *audience.runs), .error = out_error};
    enum klap_status status = KLAP_OK;

    for (size_t i = 0; i < count; i++)
        out_tables[i] = NULL;
    if (!audience.runs)
        return klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory");

    for (; status == KLAP_OK && audience.count < count; audience.count++)
        status =
            view_run_begin(views[audience.count], trace, &audience.runs[audience.count], out_error);
    if (status == KLAP_OK)
        status = play(trace, &audience);
    for (size_t i = 0; i < audience.count; i++) {
        if (status == KLAP_OK)
            status = view_run_finish(&audience.runs[i], out_error);
        view_run_end(&audience.runs[i]);
    }
    for (size_t i = 0; i < audience.count; i++) {
        if (status == KLAP_OK)
            out_tables[i] = audience.runs[i].table;
        else
            table_destroy(audience.runs[i].table);
    }
    free(audience.runs);
    return status;
}
