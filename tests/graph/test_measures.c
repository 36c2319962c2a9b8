/* Describing a graph, and its histograms. Kernlap is off throughout. */
#include <string.h>

#include "tests/graph/rig.h"

/* A failure prints the message that came instead. */
#define CHECK_REFUSED(call, words)                                                                 \
    (CHECK_EQUAL(call, KLAP_INVALID),                                                              \
     CHECK_TEXT(strstr(error.message, words) ? (words) : error.message, words))

static void test_the_last_interval_holds_all_that_is_longer(void)
{
    struct klap_graph *graph =
        start_filter(CONFIG(.enable_profiler = true, .histogram_interval_size_usec = 100,
                            .num_histogram_intervals = 3));

    run_filter(graph, 0, 0, 30);
    run_filter(graph, 1, 100, 200);
    run_filter(graph, 2, 200, 700);
    run_filter(graph, 3, 700, 600); /* The clock went back. */
    const struct klap_node_profile *profile = profile_of(graph, 0);
    CHECK_EQUAL(profile->process_runtime.total_usec, 630);
    for (size_t i = 0; i < 3; i++)
        CHECK_EQUAL(profile->process_runtime.counts[i], 1);
    CHECK_EQUAL(profile->process_input_latency.interval_count, 0);
    CHECK_EQUAL(klap_state_get(), KLAP_OFF);
    klap_graph_destroy(graph);
}

static void test_latency_counts_from_the_source_and_skips_empty_inputs_and_back_edges(void)
{
    struct klap_graph *graph = create_graph(CONFIG(LATENCIES));

    add_node(graph, NODE(.name = "source", .output_streams = LIST("a", "b", "old")));
    add_node(graph, NODE(.name = "consumer", .input_streams = LIST("LOOP:old", "B:1:b", "a"),
                         .back_edges = LIST("LOOP")));
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    run_call(graph, 0, KLAP_EVENT_OPEN, 10, 50, NO_PACKETS, PACKETS(PACKET("old", 1)));
    run_call(graph, 0, KLAP_EVENT_PROCESS, 1000, 1150, NO_PACKETS, PACKETS(PACKET("a", 7)));
    run_call(graph, 1, KLAP_EVENT_PROCESS, 2000, 2250,
             PACKETS(PACKET("a", 7), PACKET("b", KLAP_NONE), PACKET("old", 1)), NO_PACKETS);

    const struct klap_node_profile *profile = profile_of(graph, 0);
    CHECK_EQUAL(profile->open_runtime_usec, 40);
    CHECK_EQUAL(profile->close_runtime_usec, KLAP_NONE);
    CHECK_EQUAL(profile->process_runtime.total_usec, 150);
    CHECK_EQUAL(profile->process_input_latency.total_usec, 0);
    CHECK_EQUAL(profile->process_output_latency.total_usec, 150);
    profile = profile_of(graph, 1);
    CHECK_EQUAL(profile->process_input_latency.total_usec, 1000);
    CHECK_EQUAL(profile->process_output_latency.total_usec, 1250);
    CHECK_TEXT(profile->input_streams[0].name, "a");
    CHECK_EQUAL(profile->input_streams[0].latency.total_usec, 850);
    CHECK_TEXT(profile->input_streams[1].name, "b");
    CHECK_EQUAL(profile->input_streams[1].latency.total_usec, 0);
    CHECK(profile->input_streams[2].back_edge);
    CHECK_EQUAL(profile->input_streams[2].latency.counts[0], 0);
    klap_graph_destroy(graph);
}

static void test_a_backlog_adds_to_latency(void)
{
    for (int uses_timestamps = 0; uses_timestamps < 2; uses_timestamps++) {
        struct klap_graph *graph = start_filter(
            CONFIG(LATENCIES, .histogram_interval_size_usec = 1000, .num_histogram_intervals = 100,
                   .use_packet_timestamp_for_added_packet = uses_timestamps));

        for (int64_t i = 0; i < 6; i++) {
            now_usec = uses_timestamps ? 0 : i * 5001;
            klap_graph_add_packet(graph, PACKETS(PACKET("in", i * 5001)));
        }
        for (int64_t i = 0; i < 6; i++)
            run_filter(graph, i * 5001, i * 20001, (i + 1) * 20001);
        const struct klap_node_profile *profile = profile_of(graph, 0);
        CHECK_EQUAL(profile->process_runtime.total_usec, 120006);
        CHECK_EQUAL(profile->process_runtime.counts[20], 6);
        CHECK_EQUAL(profile->process_input_latency.total_usec, 225000);
        CHECK_EQUAL(profile->input_streams[0].latency.total_usec, 225000);
        CHECK_EQUAL(profile->process_output_latency.total_usec, 345006);
        for (size_t i = 0; i < 6; i++) {
            CHECK_EQUAL(profile->process_input_latency.counts[15 * i], 1);
            CHECK_EQUAL(profile->process_output_latency.counts[20 + 15 * i], 1);
        }
        klap_graph_destroy(graph);
    }
}

static void test_a_capture_with_tracing_off_takes_the_histograms_once(void)
{
    struct klap_graph *graph = start_filter(CONFIG(.enable_profiler = true));

    run_call(graph, 0, KLAP_EVENT_CLOSE, 0, 9, NO_PACKETS, NO_PACKETS);
    run_filter(graph, 0, 10, 15);
    const Mediapipe__GraphProfile *profile = capture(graph);
    CHECK_EQUAL(profile->n_graph_trace, 0);
    CHECK_EQUAL(profile->calculator_profiles[0]->process_runtime->total, 5);
    CHECK_EQUAL(profile->calculator_profiles[0]->process_runtime->interval_size_usec, 1000000);
    CHECK_EQUAL(capture(graph)->calculator_profiles[0]->process_runtime->total, 0);
    run_filter(graph, 1, 20, 27);
    klap_graph_reset(graph);
    run_filter(graph, 2, 30, 31);
    CHECK_EQUAL(profile_of(graph, 0)->process_runtime.total_usec, 1);
    CHECK_EQUAL(profile_of(graph, 0)->close_runtime_usec, 9);
    klap_graph_destroy(graph);
}

static void test_namesakes_are_all_numbered_and_the_filter_matches_whole_names(void)
{
    struct klap_graph *graph = create_graph(CONFIG(LATENCIES, .calculator_filter = "A|A_[13]"));
    int32_t node;

    add_node(graph, NODE(.calculator = "A"));
    add_node(graph, NODE(.name = "A", .calculator = "B"));
    add_node(graph, NODE(.calculator = "A"));
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    CHECK_EQUAL(klap_graph_find_node(graph, "A_2", &node, &error), KLAP_OK);
    CHECK_EQUAL(node, 1);
    CHECK_REFUSED(klap_graph_find_node(graph, "A", &node, &error), "unknown node \"A\"");
    const Mediapipe__GraphProfile *profile = capture(graph);
    REQUIRE(profile->n_calculator_profiles == 2);
    CHECK_TEXT(profile->calculator_profiles[0]->name, "A_1");
    CHECK_TEXT(profile->calculator_profiles[1]->name, "A_3");
    klap_graph_destroy(graph);
}

static void test_a_serialized_config_gives_nodes_and_settings(void)
{
    /* node {calculator: "C", input_stream: "T:s"}, num_threads: 4,
     * profiler_config {enable_profiler: true} */
    static const char config[] = "\n\b\022\001C\032\003T:s\100\004\222\001\002\040\001";
    struct klap_graph_options options = {sizeof options, .config = config,
                                         .config_bytes = sizeof config - 1};
    struct klap_graph *graph;

    REQUIRE(klap_graph_create(&options, &graph, &error) == KLAP_OK);
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    const Mediapipe__GraphProfile *profile = capture(graph);
    CHECK_TEXT(profile->calculator_profiles[0]->name, "C");
    CHECK_EQUAL(profile->config[0]->base.n_unknown_fields, 1); /* num_threads is carried along. */
    klap_graph_destroy(graph);
    options.config_bytes = 5;
    CHECK_REFUSED(klap_graph_create(&options, &graph, &error), "is cut");
}

static enum klap_status try_settings(struct klap_profiler_config config)
{
    struct klap_graph_options options = {sizeof options, .profiler_config = &config};
    struct klap_graph *graph;
    enum klap_status status = klap_graph_create(&options, &graph, &error);

    CHECK(!graph);
    return status;
}

static void test_bad_settings_are_named(void)
{
    CHECK_REFUSED(try_settings(CONFIG(.num_histogram_intervals = -1)),
                  "num_histogram_intervals is -1");
    CHECK_REFUSED(try_settings(CONFIG(.num_histogram_intervals = INT64_MAX)),
                  "num_histogram_intervals");
    CHECK_REFUSED(try_settings(CONFIG(.histogram_interval_size_usec = -5)),
                  "interval_size_usec is -5");
    CHECK_REFUSED(try_settings(CONFIG(.trace_log_interval_usec = -2)), "trace_log_interval_usec");
    CHECK_REFUSED(try_settings(CONFIG(.calculator_filter = "(")), "calculator_filter");
    CHECK_REFUSED(try_settings((struct klap_profiler_config){0}), "size");
}

static void test_bad_nodes_are_named(void)
{
    struct klap_graph *graph = create_graph(CONFIG(LATENCIES));
    struct klap_graph_call call;

    CHECK_REFUSED(klap_graph_add_node(
                      graph,
                      &NODE(.name = "n", .input_streams = LIST("T:s"), .back_edges = LIST("T:1")),
                      &error),
                  "back edge \"T:1\" matches no input");
    CHECK_REFUSED(
        klap_graph_add_node(graph, &NODE(.name = "n", .input_streams = LIST("T:x:s")), &error),
        "stream \"T:x:s\"");
    CHECK_REFUSED(klap_graph_add_node(graph, &NODE(.name = ""), &error), "neither a name");
    add_node(graph, NODE(.name = "A"));
    add_node(graph, NODE(.name = "A"));
    add_node(graph, NODE(.name = "A_1"));
    CHECK_REFUSED(klap_graph_start(graph, &error), "nodes 0 and 2 would both be called \"A_1\"");
    klap_graph_destroy(graph);

    graph = start_filter(CONFIG(LATENCIES));
    CHECK_REFUSED(klap_graph_call_begin(graph, 1, KLAP_EVENT_PROCESS, 0, NULL, 0, &call, &error),
                  "unknown node 1");
    klap_graph_call_end(&call, NULL, 0);
    CHECK_EQUAL(profile_of(graph, 0)->process_runtime.counts[0], 0);
    CHECK_EQUAL(klap_graph_add_node(graph, &NODE(.name = "late"), &error), KLAP_WRONG_STATE);
    klap_graph_destroy(graph);
}

int main(void)
{
    return RUN_TESTS(
        TEST(test_the_last_interval_holds_all_that_is_longer),
        TEST(test_latency_counts_from_the_source_and_skips_empty_inputs_and_back_edges),
        TEST(test_a_backlog_adds_to_latency),
        TEST(test_a_capture_with_tracing_off_takes_the_histograms_once),
        TEST(test_namesakes_are_all_numbered_and_the_filter_matches_whole_names),
        TEST(test_a_serialized_config_gives_nodes_and_settings), TEST(test_bad_settings_are_named),
        TEST(test_bad_nodes_are_named));
}
