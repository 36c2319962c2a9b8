/* kernlap-pipeline: a small dataflow runtime that has kernlap as its profiler.
 *
 *     source -> limiter -> preprocess (OpenCL) -> inference (simulated NPU) -> sink
 *                  ^------------------------ finished ---------------------------'
 *
 * The source and the limiter share a thread; each other node has its own. */
#include <getopt.h>
#include <inttypes.h>
#include <kernlap/graph.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"
#include "examples/demo/fail.h"
#include "stages.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { FRAME_PERIOD_US = 33333, NS_PER_MS = 1000000, MAX_OPTION_VALUE = 1000000 };
enum { SOURCE, LIMITER, PREPROCESS, INFERENCE, SINK, NODE_COUNT };

static const char usage[] =
    "Usage: kernlap-pipeline [--frames N] [--inference-ms N] [--sink-ms N]\n"
    "Sends frames through a source, OpenCL preprocessing, a simulated NPU and a sink.\n"
    "\n"
    "  --frames N        how many (default 30)\n"
    "  --inference-ms N  extra time on the simulated NPU for each frame (default 8)\n"
    "  --sink-ms N       time that the sink takes for each frame (default 2)\n"
    "\n"
    "To profile it:\n"
    "  kernlap record -o run --backends opencl,npu_stub -- kernlap-pipeline\n"
    "  kernlap report run --view frames\n";

/* Each node reads the stream of the one before it. */
static struct node {
    const char *name, *calculator, *output;
    const struct stage *stage;
    int64_t extra_ns;
    klap_name stream;
    struct channel inbox; /* The limiter's holds finished frames. */
    pthread_t thread;
} nodes[NODE_COUNT] = {
    [SOURCE] = {"source", "PatternSource", "images", .stage = &source_stage},
    [LIMITER] = {"limiter", "FlowLimiter", "admitted_images", .stage = &(const struct stage){0}},
    [PREPROCESS] = {"preprocess", "OpenClShrinker", "small_images", .stage = &preprocess_stage},
    [INFERENCE] = {"inference", "SimulatedNpuClassifier", "scores", &inference_stage,
                   .extra_ns = INT64_C(8) * NS_PER_MS},
    [SINK] = {"sink", "ResultChecker", "finished", &sink_stage, .extra_ns = INT64_C(2) * NS_PER_MS},
};

static struct klap_graph *graph;
static int64_t frame_count = 30;
static pthread_barrier_t all_are_open;
static _Thread_local struct klap_error error;

static void check(enum klap_status status)
{
    if (status != KLAP_OK)
        fail("%s", error.message);
}

static void start_graph(void)
{
    const struct klap_profiler_config config = {
        .size = sizeof config, .enable_profiler = true, .enable_stream_latency = true};
    const struct klap_graph_options options = {
        .size = sizeof options, .name = "pipeline", .profiler_config = &config};

    check(klap_graph_create(&options, &graph, &error));
    for (int id = 0; id < NODE_COUNT; id++) {
        const struct klap_graph_node node = {
            .size = sizeof node,
            .name = nodes[id].name,
            .calculator = nodes[id].calculator,
            .input_streams = LIST(id == SOURCE ? NULL : nodes[id - 1].output,
                                  id == LIMITER ? "FINISHED:finished" : NULL),
            .output_streams = LIST(nodes[id].output),
            .back_edges = LIST(id == LIMITER ? "FINISHED" : NULL),
        };

        check(klap_graph_add_node(graph, &node, &error));
        nodes[id].stream = klap_intern(nodes[id].output);
        channel_init(&nodes[id].inbox);
    }
    check(klap_graph_start(graph, &error));
}

static struct klap_packet output_of(int id, int64_t frame_number)
{
    return (struct klap_packet){nodes[id].stream, frame_number * FRAME_PERIOD_US, 0};
}

static void open_or_close(int id, enum klap_event_type type)
{
    void (*run)(void) = type == KLAP_EVENT_OPEN ? nodes[id].stage->open : nodes[id].stage->close;
    struct klap_graph_call call;

    check(klap_graph_call_begin(graph, id, type, KLAP_NONE, NULL, 0, &call, &error));
    if (run)
        run();
    klap_graph_call_end(&call, NULL, 0);
}

/* Whatever the stage launches belongs to this node and this frame's timestamp. */
static void process(int id, struct frame *frame)
{
    const struct klap_packet output = output_of(id, frame->number);
    struct klap_packet inputs[2];
    size_t input_count = 0;
    struct klap_graph_call call;

    if (id != SOURCE)
        inputs[input_count++] = output_of(id - 1, frame->number);
    if (id == LIMITER && frame->number >= FRAMES_IN_FLIGHT)
        inputs[input_count++] = output_of(SINK, frame->number - FRAMES_IN_FLIGHT);
    check(klap_graph_call_begin(graph, id, KLAP_EVENT_PROCESS, output.timestamp, inputs,
                                input_count, &call, &error));
    if (nodes[id].stage->process)
        nodes[id].stage->process(frame, nodes[id].extra_ns);
    klap_graph_call_end(&call, &output, 1);
}

static void hand_on(int id, struct frame *frame)
{
    const int consumer = id == SINK ? LIMITER : id + 1;
    struct klap_event queued = KLAP_EVENT_INIT(KLAP_EVENT_PACKET_QUEUED);

    queued.stream = nodes[id].stream;
    queued.input_timestamp = queued.packet_timestamp = output_of(id, frame->number).timestamp;
    queued.data = (int64_t)channel_length(&nodes[consumer].inbox) + 1;
    check(klap_graph_log(graph, consumer, &queued, &error));
    channel_put(&nodes[consumer].inbox, frame);
}

static void *run_node(void *node)
{
    const int id = (int)((struct node *)node - nodes);

    pthread_setname_np(pthread_self(), nodes[id].name);
    open_or_close(id, KLAP_EVENT_OPEN);
    pthread_barrier_wait(&all_are_open);
    for (int64_t done = 0; done < frame_count; done++) {
        struct frame *frame = channel_take(&nodes[id].inbox);

        process(id, frame);
        hand_on(id, frame);
    }
    open_or_close(id, KLAP_EVENT_CLOSE);
    return NULL;
}

static void log_source_event(enum klap_event_type type)
{
    check(klap_graph_log(graph, SOURCE, &(struct klap_event)KLAP_EVENT_INIT(type), &error));
}

/* The back edge holds the source up while the pipeline is full. */
static struct frame *await_finished_frame(void)
{
    const bool is_full = channel_length(&nodes[LIMITER].inbox) == 0;

    if (is_full)
        log_source_event(KLAP_EVENT_THROTTLED);
    struct frame *frame = channel_take(&nodes[LIMITER].inbox);
    if (is_full)
        log_source_event(KLAP_EVENT_UNTHROTTLED);
    return frame;
}

static void run_source_and_limiter(void)
{
    static struct frame frames[FRAMES_IN_FLIGHT];

    open_or_close(SOURCE, KLAP_EVENT_OPEN);
    open_or_close(LIMITER, KLAP_EVENT_OPEN);
    pthread_barrier_wait(&all_are_open);
    for (int64_t number = 0; number < frame_count; number++) {
        struct frame *frame = number < FRAMES_IN_FLIGHT ? &frames[number] : await_finished_frame();

        frame->number = number;
        process(SOURCE, frame);
        process(LIMITER, frame);
        hand_on(LIMITER, frame);
    }
    open_or_close(SOURCE, KLAP_EVENT_CLOSE);
    open_or_close(LIMITER, KLAP_EVENT_CLOSE);
}

/* These are measured live, with or without a recording. */
static void print_means(void)
{
    printf("%-12s %12s %22s\n", "node", "process (us)", "from the source (us)");
    for (int id = 0; id < NODE_COUNT; id++) {
        struct klap_node_profile *profile;

        check(klap_graph_node_profile(graph, id, &profile, &error));
        if (profile)
            printf("%-12s %12" PRId64 " %22" PRId64 "\n", profile->name,
                   profile->process_runtime.total_usec / frame_count,
                   profile->process_output_latency.total_usec / frame_count);
        free(profile);
    }
}

static int64_t parse_number(const char *text, int64_t least)
{
    char *end;
    const int64_t number = strtoll(text, &end, 10);

    if (end != text && !*end && number >= least && number <= MAX_OPTION_VALUE)
        return number;
    fprintf(stderr, "kernlap-pipeline: '%s' is no whole number from %" PRId64 " to %d\n", text,
            least, MAX_OPTION_VALUE);
    exit(2);
}

static void parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"frames", required_argument, NULL, 'f'},
        {"inference-ms", required_argument, NULL, 'i'},
        {"sink-ms", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1 || optind < argc;) {
        if (option == 'f') {
            frame_count = parse_number(optarg, 1);
        } else if (option == 'i' || option == 's') {
            nodes[option == 'i' ? INFERENCE : SINK].extra_ns = parse_number(optarg, 0) * NS_PER_MS;
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
}

int main(int argc, char **argv)
{
    parse_options(argc, argv);
    start_graph();
    pthread_barrier_init(&all_are_open, NULL, 1 + NODE_COUNT - PREPROCESS);
    for (int id = PREPROCESS; id < NODE_COUNT; id++) {
        const int failure = pthread_create(&nodes[id].thread, NULL, run_node, &nodes[id]);

        if (failure)
            fail("cannot start a thread: %s", strerror(failure));
    }
    run_source_and_limiter();
    for (int id = PREPROCESS; id < NODE_COUNT; id++)
        pthread_join(nodes[id].thread, NULL);
    printf("%" PRId64 " frames, all classified correctly. Means for each frame:\n", frame_count);
    print_means();
    klap_graph_destroy(graph);
    return 0;
}
