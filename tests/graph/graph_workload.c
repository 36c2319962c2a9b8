/* Usage: graph_workload PREFIX FRAMES TASK_USEC [GRAPHS]
 * Runs source -> infer -> sink on a thread for each graph, and writes PREFIX<graph>_0.binarypb.
 * Infer launches two tasks a frame on the simulated NPU, unless TASK_USEC is 0, and drops every
 * fifth frame. Nothing waits for the NPU until the graph has stopped. */
#include <kernlap/graph.h>
#include <pthread.h>
#include <simnpu.h>
#include <stdio.h>
#include <stdlib.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { SOURCE, INFER, SINK, MAX_GRAPHS = 4 };

static int64_t frame_count, task_ns;

static void check(enum klap_status status, const struct klap_error *error)
{
    if (status == KLAP_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

static void launch(struct simnpu_stream *stream)
{
    if (task_ns &&
        simnpu_launch(
            stream, &(struct simnpu_operator){SIMNPU_BUSY, .name = "busy", .duration_ns = task_ns},
            NULL) != SIMNPU_OK)
        exit(1);
}

static void run_frame(struct klap_graph *graph, struct simnpu_stream *stream, int64_t frame)
{
    struct klap_packet image = {klap_intern("image"), frame * 100, 0};
    struct klap_packet boxes = {klap_intern("boxes"), frame * 100, 0};
    struct klap_graph_call call;
    bool is_dropped = frame % 5 == 4;

    klap_graph_call_begin(graph, SOURCE, KLAP_EVENT_PROCESS, KLAP_NONE, NULL, 0, &call, NULL);
    klap_graph_call_end(&call, &image, 1);
    klap_graph_call_begin(graph, INFER, KLAP_EVENT_PROCESS, image.timestamp, &image, 1, &call,
                          NULL);
    launch(stream);
    launch(stream);
    klap_graph_call_end(&call, &boxes, !is_dropped);
    if (is_dropped)
        return;
    klap_graph_call_begin(graph, SINK, KLAP_EVENT_PROCESS, boxes.timestamp, &boxes, 1, &call, NULL);
    klap_graph_call_end(&call, NULL, 0);
}

static void *run_graph(void *path)
{
    const struct klap_graph_node nodes[] = {
        {sizeof *nodes, "source", "Camera", NULL, LIST("image"), NULL},
        {sizeof *nodes, "infer", "Detector", LIST("IMAGE:image"), LIST("boxes"), NULL},
        {sizeof *nodes, "sink", "Display", LIST("boxes"), NULL, NULL},
    };
    struct klap_profiler_config config = {sizeof config,
                                          .trace_log_interval_usec = 2000,
                                          .trace_log_interval_count = 1000000,
                                          .trace_log_path = path,
                                          .enable_profiler = true,
                                          .enable_stream_latency = true,
                                          .trace_enabled = true};
    struct klap_graph_options options = {sizeof options, "camera", .profiler_config = &config};
    struct simnpu_stream *stream;
    struct klap_graph *graph;
    struct klap_error error;

    check(klap_graph_create(&options, &graph, &error), &error);
    for (size_t i = SOURCE; i <= SINK; i++)
        check(klap_graph_add_node(graph, &nodes[i], &error), &error);
    check(klap_graph_start(graph, &error), &error);
    if (simnpu_stream_create(&stream) != SIMNPU_OK)
        exit(1);
    for (int64_t frame = 0; frame < frame_count; frame++)
        run_frame(graph, stream, frame);
    check(klap_graph_stop(graph, &error), &error);
    simnpu_stream_synchronize(stream);
    klap_graph_destroy(graph);
    simnpu_stream_destroy(stream);
    return NULL;
}

int main(int argc, char **argv)
{
    long graph_count = argc > 4 ? strtol(argv[4], NULL, 10) : 1;
    static char paths[MAX_GRAPHS][4096];
    pthread_t threads[MAX_GRAPHS];

    if (argc < 4 || graph_count > MAX_GRAPHS)
        return 2;
    frame_count = strtol(argv[2], NULL, 10);
    task_ns = strtol(argv[3], NULL, 10) * 1000;
    for (long i = 0; i < graph_count; i++) {
        snprintf(paths[i], sizeof paths[i], "%s%ld_", argv[1], i);
        if (pthread_create(&threads[i], NULL, run_graph, paths[i]) != 0)
            return 1;
    }
    for (long i = 0; i < graph_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
