#include "stream.h"

#include <signal.h>
#include <stdlib.h>
#include <utlist.h>

#include "counter.h"
#include "device.h"
#include "pool.h"

struct simnpu_stream {
    uint64_t id, tag;
    struct task *tasks; /* The first may be running. */
    uint64_t submitted_count, finished_count;
    bool is_closing;
    pthread_t worker;
    pthread_cond_t has_work;
    struct simnpu_stream *next;
};

static struct simnpu_stream *streams;
static uint64_t last_stream_id;
static pthread_cond_t task_finished = PTHREAD_COND_INITIALIZER;

/* ---- The device's side ---- */

static void finish_task(struct simnpu_stream *stream, struct task *task,
                        struct simnpu_true_times times)
{
    struct record *record = task->record;

    if (task->out_true_times)
        *task->out_true_times = times;
    if (record->content.task_tag && task->subscription == subscription) {
        record->content.start_ticks = counter_at(times.start_ns);
        record->content.end_ticks = counter_at(times.end_ns);
        records_add(record, times.end_ns);
    } else {
        free(record);
    }
    for (size_t i = 0; i < TASK_BUFFER_COUNT; i++)
        buffer_release(task->buffers[i]);
    DL_DELETE(stream->tasks, task);
    free(task);
    stream->finished_count++;
    pthread_cond_broadcast(&task_finished);
}

static void run_first_task(struct simnpu_stream *stream)
{
    struct task *task = stream->tasks;
    struct simnpu_true_times times;

    counter_reset_if_due();
    pthread_mutex_unlock(&device_lock);
    times.start_ns = true_time_ns();
    times.end_ns = task->run(task, times.start_ns);
    pthread_mutex_lock(&device_lock);
    finish_task(stream, task, times);
}

static void *work(void *argument)
{
    struct simnpu_stream *stream = argument;

    pthread_setname_np(pthread_self(), "simnpu stream");
    pthread_mutex_lock(&device_lock);
    while (stream->tasks || !stream->is_closing) {
        if (stream->tasks)
            run_first_task(stream);
        else
            pthread_cond_wait(&stream->has_work, &device_lock);
    }
    pthread_mutex_unlock(&device_lock);
    return NULL;
}

/* ---- Waiting ---- */

static struct simnpu_stream *find_stream(uint64_t id)
{
    struct simnpu_stream *stream;

    LL_SEARCH_SCALAR(streams, stream, id, id);
    return stream;
}

static bool has_passed(struct simnpu_event event)
{
    const struct simnpu_stream *stream = find_stream(event.stream_id);

    return !stream || stream->finished_count >= event.position;
}

bool simnpu_event_has_passed(struct simnpu_event event)
{
    pthread_mutex_lock(&device_lock);
    const bool passed = has_passed(event);
    pthread_mutex_unlock(&device_lock);
    return passed;
}

void event_await(struct simnpu_event event)
{
    pthread_mutex_lock(&device_lock);
    while (!has_passed(event))
        pthread_cond_wait(&task_finished, &device_lock);
    pthread_mutex_unlock(&device_lock);
}

static void synchronize(const char *function, struct simnpu_event event)
{
    pthread_mutex_lock(&device_lock);
    const struct simnpu_profiler *profiler = subscriber;
    const struct simnpu_stream *stream = find_stream(event.stream_id);
    const uint64_t stream_tag = stream ? stream->tag : 0;
    pthread_mutex_unlock(&device_lock);

    const bool is_watched = profiler && profiler->on_wait_begin(function, stream_tag);

    event_await(event);
    if (is_watched)
        profiler->on_wait_end();
}

void simnpu_event_synchronize(struct simnpu_event event)
{
    synchronize(__func__, event);
}

enum simnpu_status simnpu_stream_synchronize(struct simnpu_stream *stream)
{
    if (!stream)
        return SIMNPU_INVALID;
    pthread_mutex_lock(&device_lock);
    const struct simnpu_event end = {stream->id, stream->submitted_count};
    pthread_mutex_unlock(&device_lock);
    synchronize(__func__, end);
    return SIMNPU_OK;
}

/* ---- Submitting ---- */

static struct simnpu_event enqueue(struct simnpu_stream *stream, struct task *task)
{
    pthread_mutex_lock(&device_lock);
    for (size_t i = 0; i < TASK_BUFFER_COUNT; i++)
        buffer_retain(task->buffers[i]);
    DL_APPEND(stream->tasks, task);
    const struct simnpu_event end = {stream->id, ++stream->submitted_count};
    pthread_cond_signal(&stream->has_work);
    pthread_mutex_unlock(&device_lock);
    return end;
}

enum simnpu_status stream_submit(struct simnpu_stream *stream, const struct task *task,
                                 struct simnpu_launch_info info, struct simnpu_event *out_event)
{
    if (!stream)
        return SIMNPU_INVALID;

    struct task *queued = malloc(sizeof(*queued));
    struct record *record = malloc(sizeof(*record));

    if (!queued || !record) {
        free(queued);
        free(record);
        return SIMNPU_NO_MEMORY;
    }
    *queued = *task;
    queued->record = record;

    pthread_mutex_lock(&device_lock);
    const struct simnpu_profiler *profiler = subscriber;
    queued->subscription = subscription;
    info.stream_tag = stream->tag;
    pthread_mutex_unlock(&device_lock);

    const uint64_t tag = profiler ? profiler->on_launch_begin(&info) : 0;

    record->content.task_tag = tag;
    const struct simnpu_event end = enqueue(stream, queued);
    if (info.is_blocking)
        event_await(end);
    if (tag)
        profiler->on_launch_end();
    if (out_event)
        *out_event = end;
    return SIMNPU_OK;
}

/* ---- Lifetime ---- */

/* A device never handles the program's signals. */
static bool start_worker(struct simnpu_stream *stream)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&stream->worker, NULL, work, stream);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

enum simnpu_status simnpu_stream_create(struct simnpu_stream **out_stream)
{
    if (!out_stream)
        return SIMNPU_INVALID;
    *out_stream = NULL;

    struct simnpu_stream *stream = malloc(sizeof(*stream));

    if (!stream)
        return SIMNPU_NO_MEMORY;
    *stream = (struct simnpu_stream){.has_work = PTHREAD_COND_INITIALIZER};
    if (!start_worker(stream)) {
        free(stream);
        return SIMNPU_NO_MEMORY;
    }
    pthread_mutex_lock(&device_lock);
    stream->id = ++last_stream_id;
    stream->tag = subscriber ? subscriber->on_stream_created() : 0;
    LL_APPEND(streams, stream);
    pthread_mutex_unlock(&device_lock);
    *out_stream = stream;
    return SIMNPU_OK;
}

void simnpu_stream_destroy(struct simnpu_stream *stream)
{
    if (!stream)
        return;
    pthread_mutex_lock(&device_lock);
    const struct simnpu_event end = {stream->id, stream->submitted_count};
    const bool is_busy = stream->tasks != NULL;
    stream->is_closing = true;
    pthread_cond_signal(&stream->has_work);
    pthread_mutex_unlock(&device_lock);

    if (is_busy)
        synchronize(__func__, end);
    pthread_join(stream->worker, NULL);

    pthread_mutex_lock(&device_lock);
    LL_DELETE(streams, stream);
    pthread_mutex_unlock(&device_lock);
    pthread_cond_destroy(&stream->has_work);
    free(stream);
}

uint64_t stream_tag_get(const struct simnpu_stream *wanted)
{
    for (const struct simnpu_stream *stream = streams; stream; stream = stream->next)
        if (stream == wanted)
            return stream->tag;
    return 0;
}

void streams_announce(void)
{
    for (struct simnpu_stream *stream = streams; stream; stream = stream->next)
        stream->tag = subscriber->on_stream_created();
}

void streams_forget_parent(void)
{
    streams = NULL;
    pthread_cond_init(&task_finished, NULL);
}
