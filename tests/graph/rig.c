#include "tests/graph/rig.h"

#include <stdio.h>
#include <stdlib.h>

_Atomic int64_t now_usec;
struct klap_error error;

static int64_t read_clock(void *user)
{
    (void)user;
    return now_usec * 1000;
}

struct klap_graph *create_graph(struct klap_profiler_config config)
{
    struct klap_graph_options options = {sizeof options, .profiler_config = &config,
                                         .clock_ns = read_clock};
    struct klap_graph *graph;

    now_usec = 0;
    REQUIRE(klap_graph_create(&options, &graph, &error) == KLAP_OK);
    return graph;
}

void add_node(struct klap_graph *graph, struct klap_graph_node node)
{
    REQUIRE(klap_graph_add_node(graph, &node, &error) == KLAP_OK);
}

struct klap_graph *start_filter(struct klap_profiler_config config)
{
    struct klap_graph *graph = create_graph(config);

    add_node(graph,
             NODE(.name = "filter", .input_streams = LIST("in"), .output_streams = LIST("out")));
    REQUIRE(klap_graph_start(graph, &error) == KLAP_OK);
    return graph;
}

static size_t length_of(const struct klap_packet *packets)
{
    size_t length = 0;

    while (packets[length].stream)
        length++;
    return length;
}

void run_call(struct klap_graph *graph, int32_t node, enum klap_event_type type, int64_t start_usec,
              int64_t end_usec, const struct klap_packet *inputs, const struct klap_packet *outputs)
{
    struct klap_graph_call call;

    now_usec = start_usec;
    REQUIRE(klap_graph_call_begin(graph, node, type, inputs->stream ? inputs->timestamp : KLAP_NONE,
                                  inputs, length_of(inputs), &call, &error) == KLAP_OK);
    now_usec = end_usec;
    klap_graph_call_end(&call, outputs, length_of(outputs));
}

void run_filter(struct klap_graph *graph, int64_t timestamp, int64_t start_usec, int64_t end_usec)
{
    run_call(graph, 0, KLAP_EVENT_PROCESS, start_usec, end_usec, PACKETS(PACKET("in", timestamp)),
             PACKETS(PACKET("out", timestamp)));
}

void log_event(struct klap_graph *graph, int32_t node, enum klap_event_type type, bool is_finish,
               int64_t input_timestamp, int64_t time_usec)
{
    struct klap_event event = KLAP_EVENT_INIT(type);

    event.is_finish = is_finish;
    event.input_timestamp = input_timestamp;
    event.time_ns = time_usec * 1000;
    REQUIRE(klap_graph_log(graph, node, &event, &error) == KLAP_OK);
}

const struct klap_node_profile *profile_of(struct klap_graph *graph, int32_t node)
{
    static struct klap_node_profile *profile;

    free(profile);
    REQUIRE(klap_graph_node_profile(graph, node, &profile, &error) == KLAP_OK);
    return profile;
}

static const Mediapipe__GraphProfile *parse(void *bytes, size_t size)
{
    static Mediapipe__GraphProfile *profile;

    mediapipe__graph_profile__free_unpacked(profile, NULL);
    profile = mediapipe__graph_profile__unpack(NULL, size, bytes);
    free(bytes);
    REQUIRE(profile);
    return profile;
}

const Mediapipe__GraphProfile *capture(struct klap_graph *graph)
{
    void *bytes;
    size_t size;

    REQUIRE(klap_graph_capture(graph, &bytes, &size, &error) == KLAP_OK);
    return parse(bytes, size);
}

const Mediapipe__GraphTrace *window(struct klap_graph *graph, int64_t begin_usec, int64_t end_usec)
{
    void *bytes;
    size_t size;

    REQUIRE(klap_graph_trace(graph, begin_usec * 1000, end_usec * 1000, &bytes, &size, &error) ==
            KLAP_OK);
    return parse(bytes, size)->graph_trace[0];
}

const Mediapipe__GraphProfile *read_profile(const char *path)
{
    enum { MAX_BYTES = 1 << 20 };
    FILE *file = fopen(path, "rb");

    REQUIRE(file);
    void *bytes = malloc(MAX_BYTES);
    size_t size = fread(bytes, 1, MAX_BYTES, file);
    fclose(file);
    return parse(bytes, size);
}

size_t count_records(const Mediapipe__GraphProfile *profile)
{
    size_t count = 0;

    for (size_t i = 0; i < profile->n_graph_trace; i++)
        count += profile->graph_trace[i]->n_calculator_trace;
    return count;
}
