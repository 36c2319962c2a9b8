#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <kernlap/graph.h>
#include <kernlap/hooks.h>
#include <kernlap/scopes.h>

#include "tests/support/unit.h"

enum { THREADS = 3, MAX_DEPTH = 256 };

struct log {
    char text[4096];
    struct klap_hook_span last;
};

static void append(struct log *log, char sign, const struct klap_hook_span *span)
{
    size_t length = strlen(log->text);

    snprintf(log->text + length, sizeof log->text - length, "%c%s:%s ", sign, span->category,
             span->name);
    log->last = *span;
    errno = EDOM;
}

static void log_begin(void *log, const struct klap_hook_span *span)
{
    append(log, '+', span);
}

static void log_end(void *log, const struct klap_hook_span *span)
{
    append(log, '-', span);
}

static void set_log(struct log *log)
{
    struct klap_hooks hooks = {sizeof hooks, log_begin, log_end, log, KLAP_HOOK_ALL_SPANS};

    CHECK_EQUAL(klap_hooks_set(log ? &hooks : NULL, NULL), KLAP_OK);
}

static void start_recording(void)
{
    static const char *const settings[] = {"output=none", "backends=none", "buffer_size=1MiB",
                                           NULL};
    struct klap_options options = {.size = sizeof options, .settings = settings};

    REQUIRE(klap_start(&options, NULL) == KLAP_OK);
}

static void begin(const char *name)
{
    klap_scope_begin(klap_intern(name));
}

static void test_hooks_work_while_kernlap_is_off(void)
{
    struct log log = {0};

    set_log(&log);
    errno = 0;
    {
        KLAP_MODEL(klap_intern("m"));
        KLAP_STEP(7);
        CHECK_EQUAL(log.last.number, 7);
        KLAP_NODE(klap_intern("n"));
        CHECK_EQUAL(log.last.packet_timestamp, KLAP_NONE);
        KLAP_LAP(klap_intern("l"), 3);
        CHECK_EQUAL(log.last.number, 3);
    }
    CHECK_EQUAL(errno, 0);
    CHECK_TEXT(log.text, "+model:m +step:step +node:n +scope:l -scope:l -node:n -step:step "
                         "-model:m ");
    CHECK_EQUAL(klap_state_get(), KLAP_OFF);
    set_log(NULL);
    CHECK(!KLAP_IS_ON());
}

static void test_an_end_goes_to_the_hooks_that_saw_the_begin(void)
{
    struct log first = {0}, second = {0};

    start_recording();
    begin("warm");
    klap_end();
    begin("before");
    set_log(&first);
    begin("a");
    set_log(&second);
    begin("b");
    set_log(NULL);
    begin("after");
    for (int i = 0; i < 5; i++) /* One too many. */
        klap_end();
    CHECK_TEXT(first.text, "+scope:a -scope:a ");
    CHECK_TEXT(second.text, "+scope:b -scope:b ");
    klap_stop(NULL);
}

static void test_an_end_comes_after_a_stop_and_then_the_gate_shuts(void)
{
    struct log log = {0};

    start_recording();
    set_log(&log);
    begin("a");
    set_log(NULL);
    klap_stop(NULL);
    start_recording();
    begin("unseen");
    klap_end();
    klap_stop(NULL);
    CHECK_TEXT(log.text, "+scope:a ");
    klap_end();
    CHECK_TEXT(log.text, "+scope:a -scope:a ");
    CHECK(!KLAP_IS_ON());
}

static void test_a_context_from_before_the_hooks_gives_the_timestamp(void)
{
    struct log log = {0};

    start_recording();
    klap_context_adopt(&(struct klap_context){.input_timestamp = 40});
    set_log(&log);
    begin("a");
    CHECK_EQUAL(log.last.packet_timestamp, 40);
    klap_context_adopt(&(struct klap_context){.input_timestamp = 41});
    begin("b");
    CHECK_EQUAL(log.last.packet_timestamp, 41);
    for (int i = 0; i < 4; i++)
        klap_end();
    CHECK_TEXT(log.text, "+scope:a +scope:b -scope:b -scope:a ");
    set_log(NULL);
    klap_stop(NULL);
}

static void run_graph(void)
{
    struct klap_graph_node node = {.size = sizeof node, .name = "n", .calculator = "N"};
    struct klap_graph *graph;
    struct klap_graph_call call;

    REQUIRE(klap_graph_create(NULL, &graph, NULL) == KLAP_OK);
    CHECK_EQUAL(klap_graph_add_node(graph, &node, NULL), KLAP_OK);
    CHECK_EQUAL(klap_graph_start(graph, NULL), KLAP_OK);
    for (enum klap_event_type type = KLAP_EVENT_OPEN; type <= KLAP_EVENT_CLOSE; type++) {
        klap_graph_call_begin(graph, 0, type, type == KLAP_EVENT_PROCESS ? 40 : KLAP_NONE, NULL, 0,
                              &call, NULL);
        if (type == KLAP_EVENT_PROCESS) {
            KLAP_NODE(klap_intern("inner"));
        }
        klap_graph_call_end(&call, NULL, 0);
    }
    klap_graph_destroy(graph);
}

static void test_a_graph_has_categories_and_hooks_can_ask_for_process_only(void)
{
    struct log all = {0}, some = {0};
    struct klap_hooks hooks = {sizeof hooks, log_begin, log_end, &some, KLAP_HOOK_PROCESS_ONLY};

    set_log(&all);
    run_graph();
    CHECK_TEXT(all.text,
               "+Open:n -Open:n +Process:n +node:inner -node:inner -Process:n +Close:n -Close:n ");
    klap_hooks_set(&hooks, NULL);
    run_graph();
    CHECK_TEXT(some.text, "+Process:n -Process:n ");
    CHECK_EQUAL(some.last.packet_timestamp, 40);
    set_log(NULL);
}

static void *leave_spans_open(void *unused)
{
    begin("a");
    begin("b");
    return unused;
}

static void test_a_thread_that_exits_ends_its_spans(void)
{
    struct log log = {0};
    pthread_t thread;

    set_log(&log);
    REQUIRE(pthread_create(&thread, NULL, leave_spans_open, NULL) == 0);
    pthread_join(thread, NULL);
    set_log(NULL);
    CHECK_TEXT(log.text, "+scope:a +scope:b -scope:b -scope:a ");
    CHECK(!KLAP_IS_ON());
}

static void annotate_and_unset(void *log, const struct klap_hook_span *span)
{
    KLAP_SCOPE(klap_intern("inside the hook"));

    log_begin(log, span);
    klap_hooks_set(NULL, NULL);
}

static void test_a_hook_may_call_kernlap(void)
{
    struct log log = {0};
    struct klap_hooks hooks = {sizeof hooks, annotate_and_unset, log_end, &log, 0};

    klap_hooks_set(&hooks, NULL);
    begin("a");
    klap_end();
    CHECK_TEXT(log.text, "+scope:a -scope:a ");
}

static void test_bad_hooks_are_refused(void)
{
    struct klap_hooks hooks = {.begin = log_begin};
    struct klap_error error;

    CHECK_EQUAL(klap_hooks_set(&hooks, &error), KLAP_INVALID);
    CHECK(strstr(error.message, "hooks.size") != NULL);
    hooks.size = sizeof hooks;
    hooks.filter = 9;
    CHECK_EQUAL(klap_hooks_set(&hooks, &error), KLAP_INVALID);
    CHECK(strstr(error.message, "filter") != NULL);
    CHECK(!KLAP_IS_ON());
}

static _Thread_local struct {
    uint64_t id;
    void *user;
} open_spans[MAX_DEPTH];
static _Thread_local size_t open_count;
static atomic_long begins, ends, mismatches;
static atomic_bool is_done;

static void count_begin(void *user, const struct klap_hook_span *span)
{
    open_spans[open_count].id = span->id;
    open_spans[open_count++].user = user;
    begins++;
}

static void count_end(void *user, const struct klap_hook_span *span)
{
    mismatches += !open_count || open_spans[--open_count].id != span->id ||
                  open_spans[open_count].user != user;
    ends++;
}

static void test_spans_beyond_the_depth_limit_keep_the_rest_paired(void)
{
    struct klap_hooks hooks = {sizeof hooks, count_begin, count_end, NULL, 0};

    klap_hooks_set(&hooks, NULL);
    for (int i = 0; i < MAX_DEPTH + 10; i++)
        begin("deep");
    for (int i = 0; i < 10; i++)
        klap_end();
    CHECK_EQUAL(open_count, MAX_DEPTH);
    for (int i = 0; i < MAX_DEPTH; i++)
        klap_end();
    CHECK_EQUAL(open_count, 0);
    CHECK_EQUAL(mismatches, 0);
    klap_hooks_set(NULL, NULL);
}

static void *nest_until_done(void *unused)
{
    klap_name name = klap_intern("busy");

    while (!is_done) {
        klap_scope_begin(name);
        klap_node_begin(name);
        klap_end();
        klap_end();
        mismatches += open_count != 0;
    }
    return unused;
}

static void test_begins_and_ends_pair_while_hooks_and_recordings_change(void)
{
    static char users[2];
    pthread_t threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, nest_until_done, NULL) == 0);
    for (int round = 0; round < 4; round++) {
        long goal = begins + 20000;

        if (round % 2)
            start_recording();
        for (size_t i = 0; begins < goal; i++) {
            struct klap_hooks hooks = {sizeof hooks, count_begin, count_end, &users[i % 2], 0};

            klap_hooks_set(i % 3 ? &hooks : NULL, NULL);
        }
        klap_stop(NULL);
    }
    klap_hooks_set(NULL, NULL);
    is_done = true;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQUAL(ends, begins);
    CHECK_EQUAL(mismatches, 0);
    CHECK(!KLAP_IS_ON());
}

int main(void)
{
    return RUN_TESTS(TEST(test_hooks_work_while_kernlap_is_off),
                     TEST(test_an_end_goes_to_the_hooks_that_saw_the_begin),
                     TEST(test_an_end_comes_after_a_stop_and_then_the_gate_shuts),
                     TEST(test_a_context_from_before_the_hooks_gives_the_timestamp),
                     TEST(test_a_graph_has_categories_and_hooks_can_ask_for_process_only),
                     TEST(test_a_thread_that_exits_ends_its_spans),
                     TEST(test_a_hook_may_call_kernlap), TEST(test_bad_hooks_are_refused),
                     TEST(test_spans_beyond_the_depth_limit_keep_the_rest_paired),
                     TEST(test_begins_and_ends_pair_while_hooks_and_recordings_change));
}
