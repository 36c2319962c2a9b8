/* A node's histograms as plain structs, in one block. */
#include <stdlib.h>
#include <string.h>

#include "core/graph/state.h"
#include "core/recorder/state.h"

/* Moves `counts` past the ones that it fills. */
static struct klap_histogram copy_histogram(const Mediapipe__TimeHistogram *message,
                                            int64_t **counts)
{
    if (!message)
        return (struct klap_histogram){0};
    struct klap_histogram histogram = {message->total, message->interval_size_usec,
                                       message->n_count, *counts};
    memcpy(*counts, message->count, message->n_count * sizeof **counts);
    *counts += message->n_count;
    return histogram;
}

static struct klap_node_profile *copy_profile(const Mediapipe__CalculatorProfile *message,
                                              const struct graph_node *node, size_t interval_count)
{
    size_t stream_count = message->n_input_stream_profiles;
    struct klap_node_profile *profile =
        malloc(sizeof *profile + stream_count * sizeof(struct klap_stream_profile) +
               (3 + stream_count) * interval_count * sizeof(int64_t));

    if (!profile)
        return NULL;
    struct klap_stream_profile *streams = (struct klap_stream_profile *)(profile + 1);
    int64_t *counts = (int64_t *)(streams + stream_count);
    *profile = (struct klap_node_profile){
        .name = klap_name_text(node->name),
        .open_runtime_usec = message->has_open_runtime ? message->open_runtime : KLAP_NONE,
        .close_runtime_usec = message->has_close_runtime ? message->close_runtime : KLAP_NONE,
        .input_streams = streams,
        .input_stream_count = stream_count,
    };
    profile->process_runtime = copy_histogram(message->process_runtime, &counts);
    profile->process_input_latency = copy_histogram(message->process_input_latency, &counts);
    profile->process_output_latency = copy_histogram(message->process_output_latency, &counts);
    for (size_t i = 0; i < stream_count; i++)
        streams[i] = (struct klap_stream_profile){
            klap_name_text(node->inputs[i].stream_name), node->inputs[i].is_back_edge,
            copy_histogram(message->input_stream_profiles[i]->latency, &counts)};
    return profile;
}

enum klap_status klap_graph_node_profile(struct klap_graph *graph, int32_t node,
                                         struct klap_node_profile **out_profile,
                                         struct klap_error *out_error)
{
    KEEP_ERRNO;
    struct arena arena = {0};

    if (!out_profile)
        return klap_error_set(out_error, KLAP_INVALID, "%s: out_profile is NULL", __func__);
    *out_profile = NULL;
    enum klap_status status = graph_check_own(graph, __func__, out_error);
    if (status == KLAP_OK)
        status = graph_check_node(graph, node, __func__, out_error);
    if (status != KLAP_OK)
        return status;
    const Mediapipe__CalculatorProfile *message =
        measures_copy(&graph->measures, (size_t)node, READER_CAPTURES, &arena);
    if (message)
        *out_profile = copy_profile(message, &graph->topology.nodes.items[node],
                                    (size_t)graph->settings.values.num_histogram_intervals);
    arena_clear(&arena);
    return *out_profile ? KLAP_OK
                        : klap_error_set(out_error, KLAP_NO_MEMORY, "%s: out of memory", __func__);
}
