/* Gathers a trace's graph events in bounded memory, and hands them back as GraphTraces.
 *
 * Node spans outside any graph count as Process calls, so every trace has a GraphProfile. Nodes of
 * the same name are one node, whatever their graph or process. */
#ifndef KERNLAP_ANALYSIS_GRAPH_COLLECTOR_H
#define KERNLAP_ANALYSIS_GRAPH_COLLECTOR_H

#include "analysis/base/sorter.h"
#include "core/profile/trace_builder.h"

struct collected_node {
    const char *name;                 /* Pooled. */
    const Mediapipe__Node *described; /* NULL if no graph has described it. */
};

/* Zeroed but for `strings` is ready. A failure is kept for graph_collector_play(). */
struct graph_collector {
    struct string_pool *strings;
    ARRAY(struct collected_node) nodes;             /* By node_id. */
    const Mediapipe__CalculatorGraphConfig *config; /* The first graph's, or NULL. */

    struct id_map node_ids;
    struct id_map sources; /* Of the current process, by graph. */
    uint32_t first_graph;  /* Of the current process, or 0. */
    uint64_t process_count;
    struct sorter *events;
    bool is_out_of_memory;
};

/* As in struct timeline_consumer, with the collector as `user`. */
void graph_collector_on_process_begin(void *user, const struct timeline_process *process);
void graph_collector_on_span(void *user, const struct timeline_span *span);
void graph_collector_on_task(void *user, const struct timeline_task *task);
void graph_collector_on_event(void *user, const struct timeline_event *event);
void graph_collector_on_record(void *user, const struct timeline_record *record);

/* `begins_part` says that packets of earlier traces mean nothing to this one, which is of another
 * graph, process or imported file. Returns false when out of memory. */
typedef bool graph_trace_visitor(void *user, Mediapipe__GraphTrace *trace, bool begins_part,
                                 struct arena *arena);

/* Gives at least one GraphTrace. None cuts a call in two. */
enum klap_status graph_collector_play(struct graph_collector *collector, graph_trace_visitor *visit,
                                      void *user, struct klap_error *out_error);
void graph_collector_free(struct graph_collector *collector);

#endif
