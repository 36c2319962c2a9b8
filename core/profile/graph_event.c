#include "core/profile/graph_event.h"

size_t graph_events_of_event(struct graph_event_source *source, const struct timeline_event *event,
                             struct graph_event out_events[2])
{
    if (event->context.graph && event->clock_offset_ns != KLAP_NONE)
        source->clock_offset_ns = event->clock_offset_ns;
    out_events[0] = (struct graph_event){
        .time_ns = wrapping_sum(event->time_ns, source->clock_offset_ns),
        .serial = event->serial ? event->serial : FIRST_MADE_SERIAL + source->made_count++,
        .call = event->call,
        .thread = (uint64_t)event->tid,
        .input_timestamp = event->context.input_timestamp,
        .packet_timestamp = event->packet_timestamp,
        .data = event->data,
        .stream = event->stream,
        .type = event->type,
        .is_finish = event->is_finish,
    };
    return 1;
}

/* Outside a graph, a step stands in for the input timestamp. */
static int64_t input_timestamp_of(const struct timeline_context *context)
{
    return context->graph || context->input_timestamp != KLAP_NONE ? context->input_timestamp
                                                                   : context->step;
}

static size_t make_pair(struct graph_event_source *source, struct graph_event event,
                        int64_t start_ns, int64_t end_ns, struct graph_event out_events[2])
{
    event.call = event.serial = FIRST_MADE_SERIAL + source->made_count;
    event.packet_timestamp = KLAP_NONE;
    event.time_ns = wrapping_sum(start_ns, source->clock_offset_ns);
    out_events[0] = event;
    event.serial++;
    event.time_ns = wrapping_sum(end_ns, source->clock_offset_ns);
    event.is_finish = true;
    out_events[1] = event;
    source->made_count += 2;
    return end_ns == KLAP_NONE ? 1 : 2;
}

size_t graph_events_of_span(struct graph_event_source *source, const struct timeline_span *span,
                            struct graph_event out_events[2])
{
    struct graph_event event = {.thread = (uint64_t)span->tid,
                                .input_timestamp = input_timestamp_of(&span->context),
                                .type = KLAP_EVENT_PROCESS};

    return make_pair(source, event, span->start_ns, span->end_ns, out_events);
}

size_t graph_events_of_task(struct graph_event_source *source, const struct timeline_task *task,
                            struct graph_event out_events[2])
{
    struct graph_event event = {.thread = (uint64_t)task->launch_tid,
                                .input_timestamp = input_timestamp_of(&task->context),
                                .type = task->type};

    if (task->status != TASK_OK)
        return 0;
    return make_pair(source, event, task->start_ns, task->end_ns, out_events);
}

size_t graph_events_of_record(struct graph_event_source *source,
                              const struct timeline_record *record,
                              struct graph_event out_events[2])
{
    const struct timeline *timeline = record->process->timeline;
    struct graph_event event = {.thread = (uint64_t)record->tid,
                                .input_timestamp = KLAP_NONE,
                                .type = KLAP_EVENT_GPU_CALIBRATION};

    if (record->raw->body_case != KLAP__RECORD__BODY_CALIBRATION)
        return 0;
    const Klap__Calibration *sample = record->raw->calibration;
    if (!sample->after_host_ticks || sample->before_host_ticks < sample->after_host_ticks)
        return 0;
    return make_pair(source, event, timeline_host_ns(timeline, sample->after_host_ticks),
                     timeline_host_ns(timeline, sample->before_host_ticks), out_events);
}
