/* Runs the scenario that its first argument names. The second is the scenario's own. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <simnpu.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kernlap/hooks.h>
#include <kernlap/scopes.h>

#define SCOPE(text) KLAP_SCOPE(klap_intern(text))

enum { THREADS = 4, CALLS_PER_THREAD = 5000, MS = 1000000 };

static const char *argument;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void print(void)
{
    require(klap_scopes_print(stdout, NULL) == KLAP_OK);
}

static void launch(struct simnpu_stream *stream, int64_t duration_ns)
{
    struct simnpu_operator busy = {.type = SIMNPU_BUSY, .duration_ns = duration_ns};

    require(simnpu_launch(stream, &busy, NULL) == SIMNPU_OK);
}

static void compile(struct simnpu_stream *stream)
{
    SCOPE("compile");
    {
        SCOPE("parse");
    }
    for (int lap = 1; lap <= 3; lap++) {
        KLAP_LAP(klap_intern("round"), lap);
        {
            SCOPE("fold");
            launch(stream, (int64_t)lap * MS);
        }
        SCOPE("clean");
        KLAP_ACCUMULATE(klap_intern("timed"));
        klap_accumulate(klap_intern("match.conv"), 3000, 2);
        klap_accumulate(klap_intern("match.add.fused"), 1000, 1);
        klap_accumulate(klap_intern("rematch.conv"), 5000, 1);
    }
    launch(stream, MS);
}

static void tree(void)
{
    struct simnpu_stream *stream;

    require(simnpu_stream_create(&stream) == SIMNPU_OK);
    compile(stream);
    launch(stream, MS);
    simnpu_stream_destroy(stream);
    print();
}

static void *count_calls(void *unused)
{
    for (int i = 0; i < CALLS_PER_THREAD; i++) {
        SCOPE("outer");
        SCOPE("inner");
        klap_accumulate(klap_intern("shared.calls"), 1000, 1);
    }
    return unused;
}

static void threads(void)
{
    pthread_t workers[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&workers[i], NULL, count_calls, NULL) == 0);
    for (int i = 0; argument && i < 1000; i++)
        klap_scopes_reset();
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    print();
}

static void reset(void)
{
    klap_scope_begin(klap_intern("outer"));
    {
        SCOPE("forgotten");
        klap_accumulate(klap_intern("forgotten"), 1, 1);
        usleep(20000);
    }
    int64_t reset_ns = klap_now_ns();
    klap_scopes_reset();
    {
        SCOPE("kept");
    }
    print();
    klap_end();
    printf("since the reset: %lld\n", (long long)(klap_now_ns() - reset_ns));
    print();
}

static void laps(void)
{
    long count = strtol(argument, NULL, 10);

    for (long lap = 0; lap < count; lap++) {
        KLAP_LAP(klap_intern("round"), lap);
    }
    print();
}

static void named(void)
{
    if (argument) {
        SCOPE(argument);
        KLAP_ACCUMULATE(klap_intern(argument));
    }
    print();
}

static void killed(void)
{
    SCOPE("outer");
    {
        SCOPE("done");
    }
    raise(SIGKILL);
}

static void forked(void)
{
    {
        SCOPE("parent");
        KLAP_ACCUMULATE(klap_intern("parent"));
    }
    if (fork() == 0) {
        argument = "child";
        named();
        _exit(0);
    }
    wait(NULL);
}

static void bad_calls(void)
{
    FILE *full = fopen("/dev/full", "w");

    klap_accumulate(0, 1, 1);
    klap_accumulate(klap_intern("negative"), -1, 1);
    require(klap_scopes_print(NULL, NULL) == KLAP_INVALID);
    require(klap_scopes_print(full, NULL) == KLAP_IO_ERROR);
    fclose(full);
    klap_scopes_stop();
    argument = "after the stop";
    named();
}

static void markers(void)
{
    struct klap_error error;

    if (argument && klap_trace_marker_start(argument, KLAP_HOOK_ALL_SPANS, &error) != KLAP_OK)
        puts(error.message);
    klap_step_begin(12);
    {
        SCOPE("a|b\nE|1");
    }
    if (argument)
        klap_trace_marker_stop();
    else
        klap_stop(NULL);
    {
        SCOPE("after the stop");
    }
    klap_end();
}

/* As a daemon does; and then every number that was closed becomes the program's own file. */
static void closes_descriptors(void)
{
    SCOPE("outer");
    require(close_range(STDERR_FILENO + 1, ~0U, 0) == 0);
    int own = open(argument, O_WRONLY | O_CREAT, 0600);
    for (int number = own + 1; number < 600; number++)
        require(dup2(own, number) == number);
    require(chdir("/") == 0);
    {
        SCOPE("inner");
    }
    klap_trace_marker_stop();
    for (int number = own; number < 600; number++)
        require(write(number, "x", 1) == 1);
}

static void file_size_limit(void)
{
    require(klap_trace_marker_start(argument, KLAP_HOOK_ALL_SPANS, NULL) == KLAP_OK);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0);
    count_calls(NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"tree", tree},
        {"threads", threads},
        {"reset", reset},
        {"laps", laps},
        {"named", named},
        {"killed", killed},
        {"forked", forked},
        {"bad_calls", bad_calls},
        {"markers", markers},
        {"closes_descriptors", closes_descriptors},
        {"file_size_limit", file_size_limit},
    };

    require(count > 1 && klap_scopes_print(stdout, NULL) == KLAP_WRONG_STATE);
    require(klap_scopes_start(NULL) == KLAP_OK);
    argument = arguments[2];
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, arguments[1]) == 0) {
            scenarios[i].run();
            return 0;
        }
    return 2;
}
