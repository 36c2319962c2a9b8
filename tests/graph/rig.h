/* Graphs on a clock that the test sets. Times are microseconds. */
#ifndef KERNLAP_TESTS_GRAPH_RIG_H
#define KERNLAP_TESTS_GRAPH_RIG_H

#include <kernlap/graph.h>

#include "proto/mediapipe.pb-c.h"
#include "tests/support/unit.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NODE(...) ((struct klap_graph_node){.size = sizeof(struct klap_graph_node), __VA_ARGS__})
#define CONFIG(...)                                                                                \
    ((struct klap_profiler_config){.size = sizeof(struct klap_profiler_config), __VA_ARGS__})
#define IN_MEMORY .trace_enabled = true, .trace_log_disabled = true
#define LATENCIES .enable_profiler = true, .enable_stream_latency = true

/* Lists of packets end with one that has no stream. */
#define PACKET(stream, timestamp)                                                                  \
    {                                                                                              \
        klap_intern(stream), timestamp, 0                                                          \
    }
#define PACKETS(...) ((const struct klap_packet[]){__VA_ARGS__, {0}})
#define NO_PACKETS ((const struct klap_packet[]){{0}})

extern _Atomic int64_t now_usec;
extern struct klap_error error;

struct klap_graph *create_graph(struct klap_profiler_config config);
void add_node(struct klap_graph *graph, struct klap_graph_node node);
/* Makes and starts a graph of one node, which reads "in" and writes "out". */
struct klap_graph *start_filter(struct klap_profiler_config config);

void run_call(struct klap_graph *graph, int32_t node, enum klap_event_type type, int64_t start_usec,
              int64_t end_usec, const struct klap_packet *inputs,
              const struct klap_packet *outputs);
void run_filter(struct klap_graph *graph, int64_t timestamp, int64_t start_usec, int64_t end_usec);
void log_event(struct klap_graph *graph, int32_t node, enum klap_event_type type, bool is_finish,
               int64_t input_timestamp, int64_t time_usec);

/* Each result lasts until the next call of its kind. */
const struct klap_node_profile *profile_of(struct klap_graph *graph, int32_t node);
const Mediapipe__GraphProfile *capture(struct klap_graph *graph);
const Mediapipe__GraphTrace *window(struct klap_graph *graph, int64_t begin_usec, int64_t end_usec);
const Mediapipe__GraphProfile *read_profile(const char *path);

size_t count_records(const Mediapipe__GraphProfile *profile);

#endif
