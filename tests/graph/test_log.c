/* The event log, its captures and its files. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/graph/rig.h"

#define ON_DISK(path) .trace_enabled = true, .trace_log_path = (path), .trace_log_interval_usec = -1

static void test_no_events_give_an_empty_trace(void)
{
    struct klap_graph *graph = start_filter(CONFIG(IN_MEMORY));
    const Mediapipe__GraphTrace *trace = capture(graph)->graph_trace[0];

    CHECK(trace->has_base_time && trace->base_time == 0);
    CHECK(trace->has_base_timestamp && trace->base_timestamp == 0);
    CHECK_EQUAL(trace->n_stream_name, 1);
    CHECK_TEXT(trace->stream_name[0], "");
    CHECK_EQUAL(trace->n_calculator_trace, 0);
    CHECK_EQUAL(klap_state_get(), KLAP_RECORDING);
    klap_graph_destroy(graph);
    CHECK_EQUAL(klap_state_get(), KLAP_OFF);
}

static void test_inputs_know_when_their_producer_finished(void)
{
    struct klap_graph *graph = create_graph(CONFIG(IN_MEMORY));

    add_node(graph, NODE(.name = "0", .output_streams = LIST("A", "B")));
    add_node(graph, NODE(.name = "1", .input_streams = LIST("A"), .output_streams = LIST("C")));
    add_node(graph, NODE(.name = "2", .input_streams = LIST("B"), .output_streams = LIST("D")));
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    run_call(graph, 0, KLAP_EVENT_PROCESS, 0, 10000, NO_PACKETS,
             PACKETS(PACKET("A", 0), PACKET("B", 0), PACKET("B", 5)));
    run_call(graph, 1, KLAP_EVENT_PROCESS, 11000, 21000, PACKETS(PACKET("A", 0)),
             PACKETS(PACKET("C", 0)));
    run_call(graph, 2, KLAP_EVENT_PROCESS, 16000, 36000, PACKETS(PACKET("B", 0)),
             PACKETS(PACKET("D", 0)));
    run_call(graph, 2, KLAP_EVENT_PROCESS, 38000, 58000, PACKETS(PACKET("B", 5)),
             PACKETS(PACKET("D", 5)));

    const Mediapipe__GraphTrace *trace = window(graph, 0, 60000);
    REQUIRE(trace->n_calculator_trace == 4);
    CHECK(trace->calculator_trace[0]->has_input_timestamp);
    CHECK_EQUAL(trace->calculator_trace[0]->n_output_trace, 3);
    for (size_t i = 1; i < 4; i++) {
        const Mediapipe__CalculatorTrace *record = trace->calculator_trace[i];

        CHECK_EQUAL(record->input_trace[0]->start_time, 10000);
        CHECK_EQUAL(record->input_trace[0]->finish_time, record->start_time);
        CHECK_TEXT(trace->stream_name[record->input_trace[0]->stream_id], i == 1 ? "A" : "B");
    }
    CHECK_EQUAL(window(graph, 0, 10000)->n_calculator_trace, 1);
    CHECK_EQUAL(window(graph, 10000, 48000)->n_calculator_trace, 4);
    CHECK_EQUAL(window(graph, 0, 48000)->n_calculator_trace, 4);
    klap_graph_destroy(graph);
}

static void check_task_keeps_its_times(enum klap_event_type type, bool is_instant)
{
    struct klap_graph *graph =
        create_graph(CONFIG(IN_MEMORY, .trace_log_instant_events = is_instant));

    for (int i = 0; i <= 333; i++)
        add_node(graph, NODE(.calculator = "C"));
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    log_event(graph, 333, KLAP_EVENT_PROCESS, false, 1000, 1100);
    log_event(graph, 333, type, false, 1000, 1200);
    log_event(graph, 333, type, true, 1000, 3200);
    log_event(graph, 333, KLAP_EVENT_PROCESS, true, 1000, 2100);

    const Mediapipe__GraphTrace *trace = capture(graph)->graph_trace[0];
    Mediapipe__CalculatorTrace **records = trace->calculator_trace;
    CHECK_EQUAL(trace->base_time, 1100);
    CHECK_EQUAL(trace->base_timestamp, 1000);
    REQUIRE(trace->n_calculator_trace == (is_instant ? 4 : 2));
    CHECK(records[0]->has_start_time && records[0]->start_time == 0);
    CHECK_EQUAL(records[0]->has_finish_time, !is_instant);
    CHECK_EQUAL(records[is_instant ? 3 : 0]->finish_time, 1000);
    CHECK_EQUAL(records[1]->node_id, 333);
    CHECK_EQUAL(records[1]->event_type, type);
    CHECK_EQUAL(records[1]->start_time, 100);
    CHECK_EQUAL(records[is_instant ? 2 : 1]->finish_time, 2100);
    CHECK_EQUAL(records[1]->n_input_trace + records[1]->n_output_trace, 0);
    klap_graph_destroy(graph);
}

static void test_every_kind_of_task_keeps_the_callers_times(void)
{
    check_task_keeps_its_times(KLAP_EVENT_GPU_TASK, false);
    check_task_keeps_its_times(KLAP_EVENT_GPU_TASK, true);
    check_task_keeps_its_times(KLAP_EVENT_TPU_TASK, false);
    check_task_keeps_its_times(KLAP_EVENT_DSP_TASK, false);
}

static void test_data_keeps_64_bits_and_a_packet_needs_no_stream(void)
{
    const int64_t wide = INT64_C(1) << 40;
    struct klap_graph *graph = start_filter(CONFIG(IN_MEMORY, LATENCIES));
    struct klap_event queued = KLAP_EVENT_INIT(KLAP_EVENT_PACKET_QUEUED);

    queued.stream = klap_intern("in");
    queued.data = wide + 1;
    CHECK_EQUAL(klap_graph_log(graph, 0, &queued, &error), KLAP_OK);
    for (int64_t i = 0; i < 3; i++)
        klap_graph_add_packet(graph, &(struct klap_packet){queued.stream, i, wide * (1 + i % 2)});
    klap_graph_add_packet(graph, &(struct klap_packet){0, 9, 0});

    const Mediapipe__GraphTrace *trace = capture(graph)->graph_trace[0];
    REQUIRE(trace->n_calculator_trace == 5);
    CHECK_EQUAL(trace->calculator_trace[0]->input_trace[0]->event_data, wide + 1);
    for (size_t i = 0; i < 3; i++) {
        CHECK_EQUAL(trace->calculator_trace[1 + i]->node_id, -1);
        CHECK_EQUAL(trace->calculator_trace[1 + i]->output_trace[0]->event_data, 1 + i % 2);
    }
    klap_graph_destroy(graph);
}

static void test_disabled_types_and_pauses_hold_for_their_graph_alone(void)
{
    const enum klap_event_type disabled = KLAP_EVENT_NOT_READY;
    struct klap_graph *graphs[] = {
        start_filter(CONFIG(IN_MEMORY, LATENCIES, .trace_event_types_disabled = &disabled,
                            .trace_event_types_disabled_count = 1)),
        start_filter(CONFIG(IN_MEMORY, LATENCIES))};

    klap_graph_pause(graphs[0]);
    for (size_t i = 0; i < 2; i++) {
        run_filter(graphs[i], 0, 0, 100);
        log_event(graphs[i], KLAP_GRAPH_NO_NODE, KLAP_EVENT_THROTTLED, false, KLAP_NONE, 100);
        klap_graph_resume(graphs[i]);
        log_event(graphs[i], 0, KLAP_EVENT_NOT_READY, false, KLAP_NONE, 100);
        run_filter(graphs[i], 1, 100, 101);
        CHECK_EQUAL(profile_of(graphs[i], 0)->process_runtime.total_usec, i ? 101 : 1);
        CHECK_EQUAL(count_records(capture(graphs[i])), i ? 4 : 1);
    }
    klap_graph_destroy(graphs[0]);
    klap_graph_destroy(graphs[1]);
}

static void test_histograms_outlast_a_full_log(void)
{
    struct klap_graph *graph = start_filter(CONFIG(IN_MEMORY, LATENCIES, .trace_log_capacity = 10));

    for (int64_t i = 0; i < 100; i++)
        run_filter(graph, i, 10 * i, 10 * i + 3);
    const Mediapipe__GraphProfile *profile = capture(graph);
    CHECK_EQUAL(count_records(profile), 5);
    CHECK_EQUAL(profile->graph_trace[0]->base_timestamp, 95);
    CHECK_EQUAL(profile->calculator_profiles[0]->process_runtime->total, 300);
    klap_graph_destroy(graph);
}

static void test_an_open_call_waits_for_the_next_capture(void)
{
    struct klap_graph *graph = start_filter(CONFIG(IN_MEMORY));
    struct klap_graph_call call;

    klap_graph_call_begin(graph, 0, KLAP_EVENT_PROCESS, 1, PACKETS(PACKET("in", 1)), 1, &call,
                          NULL);
    CHECK_EQUAL(count_records(capture(graph)), 0);
    klap_graph_call_end(&call, PACKETS(PACKET("out", 1)), 1);
    const Mediapipe__GraphProfile *profile = capture(graph);
    REQUIRE(count_records(profile) == 1);
    CHECK_EQUAL(profile->graph_trace[0]->calculator_trace[0]->n_input_trace, 1);
    CHECK_EQUAL(profile->graph_trace[0]->calculator_trace[0]->n_output_trace, 1);
    klap_graph_destroy(graph);
}

static void test_files_rotate_with_the_config_once_in_each(void)
{
    struct klap_graph *graph = start_filter(CONFIG(ON_DISK("r"), .trace_log_interval_count = 2));
    struct klap_graph *rival = create_graph(CONFIG(ON_DISK("r")));

    CHECK_EQUAL(klap_graph_start(rival, &error), KLAP_INVALID);
    klap_graph_destroy(rival);
    for (int64_t i = 0; i < 4; i++) {
        run_filter(graph, i, i, i + 1);
        CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_OK);
        CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_OK); /* No events, so no write. */
    }
    klap_graph_destroy(graph);
    const Mediapipe__GraphProfile *profile = read_profile("r1.binarypb");
    REQUIRE(profile->n_graph_trace == 2);
    CHECK_EQUAL(profile->n_config, 1);
    CHECK_EQUAL(profile->graph_trace[0]->n_calculator_name, 1);
    CHECK_EQUAL(profile->graph_trace[1]->n_calculator_name, 0);
    CHECK_EQUAL(profile->graph_trace[1]->calculator_trace[0]->input_timestamp, 3);
    profile = read_profile("r0.binarypb");
    CHECK_EQUAL(profile->n_graph_trace, 1);
    CHECK_EQUAL(count_records(profile), 0);
    CHECK(unlink("r0.binarypb") == 0 && unlink("r1.binarypb") == 0);
}

static void test_a_failed_or_skipped_write_loses_nothing_and_the_last_leaves_no_margin(void)
{
    struct klap_graph *graph =
        start_filter(CONFIG(ON_DISK("later/"), LATENCIES, .trace_log_margin_usec = 100));

    run_filter(graph, 0, 1000, 1007);
    CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_OK); /* All is within the margin. */
    run_filter(graph, 1, 2000, 2001);
    CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_IO_ERROR);
    CHECK(strstr(error.message, "later/0.binarypb: No such file") != NULL);
    CHECK_EQUAL(mkdir("later", 0700), 0);
    CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_OK);
    const Mediapipe__GraphProfile *profile = read_profile("later/0.binarypb");
    CHECK_EQUAL(count_records(profile), 1);
    CHECK_EQUAL(profile->calculator_profiles[0]->process_runtime->total, 8);
    CHECK_EQUAL(klap_graph_stop(graph, &error), KLAP_OK);
    CHECK_EQUAL(count_records(read_profile("later/0.binarypb")), 2);
    klap_graph_destroy(graph);
    CHECK(unlink("later/0.binarypb") == 0 && rmdir("later") == 0);
}

static _Atomic int writer_rounds;

/* With a margin, each periodic write reads the clock once. */
static int64_t count_rounds(void *starter)
{
    writer_rounds += gettid() != *(pid_t *)starter;
    return now_usec * 1000;
}

static void test_a_periodic_failure_is_reported_and_the_writer_ends_with_the_graph(void)
{
    struct klap_profiler_config config =
        CONFIG(.trace_enabled = true, .trace_log_path = "late/", .trace_log_interval_usec = 1000,
               .trace_log_margin_usec = 1);
    struct klap_graph_options options = {sizeof options, .profiler_config = &config,
                                         .clock_ns = count_rounds,
                                         .clock_user = &(pid_t){gettid()}};
    struct klap_graph *graph;

    REQUIRE(klap_graph_create(&options, &graph, &error) == KLAP_OK);
    add_node(graph, NODE(.name = "filter"));
    CHECK_EQUAL(klap_graph_start(graph, &error), KLAP_OK);
    run_filter(graph, 0, 0, 5);
    now_usec = 100;
    for (int enough = writer_rounds + 3; writer_rounds < enough;)
        usleep(1000);
    CHECK_EQUAL(mkdir("late", 0700), 0);
    CHECK_EQUAL(klap_graph_stop(graph, &error), KLAP_IO_ERROR);
    CHECK(strstr(error.message, "a periodic write failed") != NULL);
    int rounds = writer_rounds;
    CHECK_EQUAL(count_records(read_profile("late/0.binarypb")), 1);
    klap_graph_destroy(graph);
    CHECK_EQUAL(writer_rounds, rounds);
    CHECK(unlink("late/0.binarypb") == 0 && rmdir("late") == 0);
}

static void test_a_pipe_in_place_of_a_file_is_an_error_and_no_wait(void)
{
    REQUIRE(mkfifo("pipe_0.binarypb", 0600) == 0);
    struct klap_graph *graph = start_filter(CONFIG(ON_DISK("pipe_")));

    run_filter(graph, 1, 10, 20);
    CHECK_EQUAL(klap_graph_write(graph, &error), KLAP_IO_ERROR);
    CHECK(unlink("pipe_0.binarypb") == 0);
    klap_graph_destroy(graph);
    CHECK_EQUAL(count_records(read_profile("pipe_0.binarypb")), 1);
    unlink("pipe_0.binarypb");
}

static void test_a_limit_on_file_sizes_is_an_error_and_no_signal(void)
{
    struct klap_graph *graph = start_filter(CONFIG(ON_DISK("limit_")));
    struct rlimit usual;

    run_filter(graph, 1, 10, 20);
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max}) == 0);
    enum klap_status status = klap_graph_write(graph, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK_EQUAL(status, KLAP_IO_ERROR);
    klap_graph_destroy(graph);
    CHECK_EQUAL(count_records(read_profile("limit_0.binarypb")), 1);
    unlink("limit_0.binarypb");
}

static void *stop_while_cancelled(void *graph)
{
    pthread_cancel(pthread_self());
    klap_graph_stop(graph, NULL);
    return graph;
}

static void test_a_cancelled_thread_leaves_no_lock_behind(void)
{
    struct klap_graph *graph = start_filter(CONFIG(.trace_enabled = true, .trace_log_path = "cut_",
                                                   .trace_log_interval_usec = 1000000000));
    pthread_t thread;

    run_filter(graph, 1, 10, 20);
    REQUIRE(pthread_create(&thread, NULL, stop_while_cancelled, graph) == 0);
    pthread_join(thread, NULL);
    klap_graph_destroy(graph);
    CHECK_EQUAL(count_records(read_profile("cut_0.binarypb")), 1);
    unlink("cut_0.binarypb");
}

static _Thread_local bool is_capturer;
static sem_t capture_has_begun, capture_may_end;

/* A capture with a margin reads the clock while it holds the graph's lock. */
static int64_t stall_the_capturer(void *user)
{
    (void)user;
    if (is_capturer) {
        sem_post(&capture_has_begun);
        sem_wait(&capture_may_end);
    }
    return 0;
}

static void *capture_slowly(void *graph)
{
    is_capturer = true;
    klap_graph_write(graph, NULL);
    return NULL;
}

static bool is_refused_in_child(struct klap_graph *graph)
{
    struct klap_node_profile *profile;
    void *bytes;
    size_t size;

    alarm(60);
    klap_graph_pause(graph);
    klap_graph_reset(graph);
    return klap_graph_write(graph, NULL) == KLAP_WRONG_STATE &&
           klap_graph_capture(graph, &bytes, &size, NULL) == KLAP_WRONG_STATE &&
           klap_graph_trace(graph, 0, 1, &bytes, &size, NULL) == KLAP_WRONG_STATE &&
           klap_graph_node_profile(graph, 0, &profile, NULL) == KLAP_WRONG_STATE &&
           klap_graph_stop(graph, NULL) == KLAP_WRONG_STATE &&
           klap_graph_start(graph, NULL) == KLAP_WRONG_STATE;
}

static void test_a_child_neither_waits_for_its_parents_locks_nor_writes_its_files(void)
{
    struct klap_profiler_config config = CONFIG(ON_DISK("fork_"), .trace_log_margin_usec = 1);
    struct klap_graph_options options = {
        .size = sizeof options, .profiler_config = &config, .clock_ns = stall_the_capturer};
    struct klap_graph *graph;
    pthread_t capturer;
    int status = -1;

    sem_init(&capture_has_begun, 0, 0);
    sem_init(&capture_may_end, 0, 0);
    REQUIRE(klap_graph_create(&options, &graph, &error) == KLAP_OK);
    add_node(graph, NODE(.name = "only"));
    REQUIRE(klap_graph_start(graph, &error) == KLAP_OK);
    REQUIRE(pthread_create(&capturer, NULL, capture_slowly, graph) == 0);
    sem_wait(&capture_has_begun);
    pid_t child = fork();
    if (child == 0)
        _exit(is_refused_in_child(graph) ? 0 : 1);
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
    CHECK(access("fork_0.binarypb", F_OK) != 0);
    sem_post(&capture_may_end);
    pthread_join(capturer, NULL);
    CHECK_EQUAL(klap_graph_stop(graph, &error), KLAP_OK);
    klap_graph_destroy(graph);
    CHECK(unlink("fork_0.binarypb") == 0);
}

int main(void)
{
    char folder[] = "graph-log-XXXXXX";

    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int status =
        RUN_TESTS(TEST(test_no_events_give_an_empty_trace),
                  TEST(test_inputs_know_when_their_producer_finished),
                  TEST(test_every_kind_of_task_keeps_the_callers_times),
                  TEST(test_data_keeps_64_bits_and_a_packet_needs_no_stream),
                  TEST(test_disabled_types_and_pauses_hold_for_their_graph_alone),
                  TEST(test_histograms_outlast_a_full_log),
                  TEST(test_an_open_call_waits_for_the_next_capture),
                  TEST(test_files_rotate_with_the_config_once_in_each),
                  TEST(test_a_failed_or_skipped_write_loses_nothing_and_the_last_leaves_no_margin),
                  TEST(test_a_pipe_in_place_of_a_file_is_an_error_and_no_wait),
                  TEST(test_a_limit_on_file_sizes_is_an_error_and_no_signal),
                  TEST(test_a_cancelled_thread_leaves_no_lock_behind),
                  TEST(test_a_child_neither_waits_for_its_parents_locks_nor_writes_its_files),
                  TEST(test_a_periodic_failure_is_reported_and_the_writer_ends_with_the_graph));
    if (chdir("..") == 0)
        rmdir(folder);
    return status;
}
