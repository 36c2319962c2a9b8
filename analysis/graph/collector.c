#include "analysis/graph/collector.h"

#include <stdlib.h>
#include <string.h>

enum { EVENTS_PER_TRACE = 20000, TID_BITS = 40 };

struct part {
    uint64_t process, graph, file;
};

struct collected_event {
    struct part part;
    int64_t first_ns; /* Of the span or task that it is from. */
    struct graph_event event;
};

/* A call's events stay together, where its first one was logged. */
static uint64_t place_of(const struct graph_event *event)
{
    uint64_t place = event->call ? event->call : event->serial;

    return place < FIRST_MADE_SERIAL ? place : FIRST_MADE_SERIAL;
}

static int compare_parts(const struct part *a, const struct part *b)
{
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->graph != b->graph ? COMPARE(a->graph, b->graph) : COMPARE(a->file, b->file);
}

static int compare_events(const void *left, const void *right, void *user)
{
    const struct collected_event *a = left, *b = right;
    int order = compare_parts(&a->part, &b->part);

    (void)user;
    if (!order)
        order = COMPARE(place_of(&a->event), place_of(&b->event));
    if (!order && place_of(&a->event) == FIRST_MADE_SERIAL)
        order = COMPARE(a->first_ns, b->first_ns);
    return order ? order : COMPARE(a->event.serial, b->event.serial);
}

static int32_t node_id(struct graph_collector *collector, const char *name,
                       const Mediapipe__Node *described)
{
    if (!name)
        return -1;
    int32_t *number = id_map_obtain(&collector->node_ids, (uintptr_t)name, sizeof *number);
    if (number && !*number &&
        ARRAY_PUSH(&collector->nodes, (struct collected_node){name, described}))
        *number = (int32_t)collector->nodes.count;
    collector->is_out_of_memory |= !number || !*number;
    return number ? *number - 1 : -1;
}

static struct graph_event_source *source_of(struct graph_collector *collector,
                                            const struct timeline_process *process, uint32_t graph)
{
    struct graph_event_source *source = id_map_get(&collector->sources, graph);

    if (!source && (source = id_map_obtain(&collector->sources, graph, sizeof *source)))
        source->clock_offset_ns = process->realtime_offset_ns;
    collector->is_out_of_memory |= !source;
    return source;
}

static void learn_graph(struct graph_collector *collector, const struct timeline_process *process,
                        uint32_t graph, const Klap__GraphDescription *description)
{
    struct graph_event_source *source = source_of(collector, process, graph);
    const Mediapipe__CalculatorGraphConfig *config = description->config;

    if (source)
        source->clock_offset_ns = description->clock_offset_ns;
    if (!collector->first_graph)
        collector->first_graph = graph;
    if (!collector->config)
        collector->config = config;
    for (size_t i = 0; config && i < config->n_node; i++)
        if (config->node[i]->name)
            node_id(collector, string_pool_add(collector->strings, config->node[i]->name),
                    config->node[i]);
}

void graph_collector_on_process_begin(void *user, const struct timeline_process *process)
{
    struct graph_collector *collector = user;
    const Klap__Record *record;

    collector->process_count++;
    collector->first_graph = 0;
    id_map_clear(&collector->sources, free);
    for (size_t i = 0; (record = timeline_description_at(process->timeline, i)); i++)
        if (record->body_case == KLAP__RECORD__BODY_GRAPH && record->graph->description &&
            record->context)
            learn_graph(collector, process, record->context->graph, record->graph->description);
}

static void add(struct graph_collector *collector, const struct timeline_context *context,
                uint64_t file, const struct graph_event *events, size_t count)
{
    if (count && !collector->events)
        collector->events = sorter_create(&(struct sorter_options){
            .record_bytes = sizeof(struct collected_event), .compare = compare_events});
    collector->is_out_of_memory |= count && !collector->events;
    for (size_t i = 0; i < count && collector->events; i++) {
        struct collected_event collected = {
            {collector->process_count, context->graph, file}, events[0].time_ns, events[i]};

        collected.event.node = node_id(collector, context->node, NULL);
        collected.event.thread ^= collector->process_count << TID_BITS;
        sorter_add(collector->events, &collected);
    }
}

void graph_collector_on_span(void *user, const struct timeline_span *span)
{
    struct graph_event events[2];
    /* A graph's calls come as events, which know their packets. */
    struct graph_event_source *source = span->kind == KLAP_SPAN_NODE && !span->context.graph
                                            ? source_of(user, span->process, 0)
                                            : NULL;

    if (source)
        add(user, &span->context, 0, events, graph_events_of_span(source, span, events));
}

void graph_collector_on_task(void *user, const struct timeline_task *task)
{
    struct graph_event events[2];
    struct graph_event_source *source = source_of(user, task->process, task->context.graph);

    if (source)
        add(user, &task->context, 0, events, graph_events_of_task(source, task, events));
}

void graph_collector_on_event(void *user, const struct timeline_event *event)
{
    struct graph_event events[2];
    struct graph_event_source *source = source_of(user, event->process, event->context.graph);

    if (source)
        add(user, &event->context, event->file, events,
            graph_events_of_event(source, event, events));
}

void graph_collector_on_record(void *user, const struct timeline_record *record)
{
    struct graph_collector *collector = user;
    struct graph_event events[2];
    struct graph_event_source *source = source_of(user, record->process, collector->first_graph);

    if (source)
        add(user, &(struct timeline_context){.graph = collector->first_graph}, 0, events,
            graph_events_of_record(source, record, events));
}

struct window {
    struct trace_builder builder;
    ARRAY(struct graph_event) events;
    struct part part;
    bool begins_part;
};

static bool visit_window(struct window *window, graph_trace_visitor *visit, void *user)
{
    struct arena arena = {0};

    if (window->begins_part)
        trace_builder_next_graph(&window->builder);
    Mediapipe__GraphTrace *trace =
        trace_builder_build(&window->builder, window->events.items, window->events.count, &arena);
    bool has_memory = trace && visit(user, trace, window->begins_part, &arena);
    window->events.count = 0;
    window->begins_part = false;
    arena_clear(&arena);
    return has_memory;
}

static bool ends_before(const struct window *window, const struct collected_event *next)
{
    size_t count = window->events.count;

    return count &&
           (compare_parts(&window->part, &next->part) != 0 ||
            (count >= EVENTS_PER_TRACE &&
             (!next->event.call || next->event.call != window->events.items[count - 1].call)));
}

enum klap_status graph_collector_play(struct graph_collector *collector, graph_trace_visitor *visit,
                                      void *user, struct klap_error *out_error)
{
    struct window window = {.begins_part = true};
    bool has_memory = !collector->is_out_of_memory;
    const struct collected_event *next;

    while (has_memory && collector->events && (next = sorter_next(collector->events))) {
        if (ends_before(&window, next))
            has_memory = visit_window(&window, visit, user);
        window.begins_part |= compare_parts(&window.part, &next->part) != 0;
        window.part = next->part;
        has_memory &= ARRAY_PUSH(&window.events, next->event);
    }
    has_memory = has_memory && visit_window(&window, visit, user);
    trace_builder_free(&window.builder);
    free(window.events.items);
    if (!has_memory)
        return klap_error_set(out_error, KLAP_NO_MEMORY, "out of memory for a graph's events");
    return collector->events ? sorter_status(collector->events, out_error) : KLAP_OK;
}

void graph_collector_free(struct graph_collector *collector)
{
    free(collector->nodes.items);
    id_map_clear(&collector->node_ids, free);
    id_map_clear(&collector->sources, free);
    sorter_destroy(collector->events);
}
