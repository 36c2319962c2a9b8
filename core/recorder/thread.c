#include "core/recorder/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/recorder/records.h"

static struct chunk full_chunk = {.used = CHUNK_PAYLOAD_BYTES};
static struct thread unknown_thread = {.fast_gate = GATE_NEVER};

_Thread_local struct thread *current_thread __attribute__((tls_model("initial-exec"))) =
    &unknown_thread;

/* A new thread goes on in the chunk of one that has ended, or short-lived threads would use up the
 * buffer between two drains. */
static struct thread *idle_threads;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *pointer)
{
    struct thread *thread = pointer;

    current_thread = &unknown_thread;
    pthread_mutex_lock(&idle_lock);
    thread->next_idle = idle_threads;
    idle_threads = thread;
    pthread_mutex_unlock(&idle_lock);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void forget_spans(struct thread *thread)
{
    thread->fast_gate = GATE_NEVER;
    thread->depth = thread->written_depth = thread->excess_depth = 0;
}

static struct thread *adopt_or_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_mutex_lock(&idle_lock);
    struct thread *thread = idle_threads;
    if (thread)
        idle_threads = thread->next_idle;
    pthread_mutex_unlock(&idle_lock);
    if (!thread)
        thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    forget_spans(thread);
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    return current_thread = thread;
}

static void drop_chunk(struct thread *thread)
{
    if (thread->chunk != &full_chunk)
        chunk_seal(thread->chunk);
    thread->chunk = &full_chunk;
}

static void append(struct chunk *chunk, const struct entry_head *head, enum entry_type type)
{
    struct entry_head *entry = chunk_room(chunk, head->size);

    memcpy(entry, head, head->size);
    entry->type = type;
    chunk_publish(chunk, entry, head->size);
}

struct thread *thread_join_sink(void)
{
    struct sink *sink = recorder_sink();

    if (!sink)
        return NULL;
    KEEP_ERRNO;
    struct thread *thread = current_thread == &unknown_thread ? adopt_or_create() : current_thread;
    if (!thread) {
        loss_add(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    thread->identity =
        (struct thread_entry){{ENTRY_THREAD, sizeof thread->identity, 0}, .tid = gettid()};
    prctl(PR_GET_NAME, thread->identity.name);
    if (thread->sink != sink) {
        /* Ends that came while kernlap was off were not seen. */
        if (thread->sink)
            forget_spans(thread);
        thread->sink = sink;
        thread->chunk = &full_chunk;
    } else if (chunk_room(thread->chunk, sizeof thread->identity)) {
        append(thread->chunk, &thread->identity.head, ENTRY_THREAD);
    } else {
        drop_chunk(thread);
    }
    return thread;
}

void *thread_reserve_in_new_chunk(struct thread *thread, uint32_t size)
{
    drop_chunk(thread);
    struct chunk *chunk = sink_take_chunk(thread->sink, false, true);
    if (!chunk)
        return NULL;
    /* Each chunk stands alone, so a drop cannot pair an end with the wrong beginning. */
    append(chunk, &thread->identity.head, ENTRY_THREAD);
    for (uint32_t i = 0; i < thread_written_depth(thread); i++)
        append(chunk, &thread->stack[i].head, ENTRY_OPEN_SPAN);
    thread->chunk = chunk;
    return chunk_room(chunk, size);
}

void thread_write_row(struct thread *thread, enum entry_type type, const void *row, size_t size,
                      enum loss loss)
{
    uint16_t entry_size = sizeof(struct entry_head) + size;
    struct entry_head *head = thread_reserve(thread, entry_size);

    if (!head) {
        loss_add(loss, 1);
        return;
    }
    *head = (struct entry_head){type, entry_size, 0};
    memcpy(head + 1, row, size);
    chunk_publish(thread->chunk, head, entry_size);
}

void thread_write_record(struct thread *thread, const Klap__Record *record, enum loss loss)
{
    uint32_t size = packed_entry_size(record_packed_size(record));
    struct entry_head *head = size ? thread_reserve(thread, size) : NULL;

    if (!head) {
        loss_add(size ? loss : LOSS_HUGE_RECORD, 1);
        return;
    }
    *head = (struct entry_head){ENTRY_PACKED, size, record_pack(record, (uint8_t *)(head + 1))};
    chunk_publish(thread->chunk, head, size);
}

/* Worked out on demand, so that a span need not save and restore it. */
struct klap_context thread_context(const struct thread *thread)
{
    struct klap_context context = {.step = KLAP_NONE, .input_timestamp = KLAP_NONE};

    for (uint32_t i = 0; thread && i < thread->depth; i++) {
        const struct span_entry *span = &thread->stack[i];
        uint32_t kind = span->head.value & OPERATION_KIND_MASK;

        if (kind == KLAP_SPAN_NODE)
            context.node = span->head.value >> OPERATION_NAME_SHIFT;
        else if (kind == KLAP_SPAN_MODEL)
            context.model = span->head.value >> OPERATION_NAME_SHIFT;
        else if (kind == KLAP_SPAN_STEP)
            context.step = span->value;
        else if (kind == OPERATION_ADOPT)
            context = span->context;
    }
    return context;
}

void threads_after_fork(void)
{
    struct thread *thread = current_thread;

    pthread_mutex_init(&idle_lock, NULL);
    idle_threads = NULL;
    if (thread == &unknown_thread)
        return;
    if (thread->sink != recorder.sink)
        forget_spans(thread);
    thread->fast_gate = GATE_NEVER;
    thread->written_depth = 0;
    thread->sink = NULL;
    for (uint32_t i = 0; i < thread->depth; i++)
        thread->stack[i].head.type = ENTRY_SPAN;
}
