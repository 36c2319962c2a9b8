#include "core/recorder/state.h"

enum { WAIT_STEP_NS = 100000 };

uint32_t klap_gate;
struct recorder recorder;

void recorder_publish(void)
{
    static uint32_t last_gate;
    bool is_open = recorder.state != KLAP_OFF || recorder.hooks || recorder.hooked_threads;

    do
        last_gate += 2;
    while (last_gate == 0);
    /* Pairs with the acquire on a thread's slow path. */
    __atomic_store_n(&klap_gate, is_open ? last_gate : 0, __ATOMIC_RELEASE);
}

struct sink *recorder_sink(void)
{
    struct sink *sink = atomic_load_explicit(&recorder.sink, memory_order_acquire);

    if (sink || recorder.state == KLAP_OFF)
        return sink;
    KEEP_ERRNO;
    recorder.start_in_child();
    return recorder.sink;
}

struct chunk *sink_take_chunk(struct sink *sink, bool is_control, bool may_wait)
{
    KEEP_ERRNO;

    for (;;) {
        struct chunk *chunk = buffer_take_chunk(&sink->buffer, is_control);

        if (chunk || !may_wait || !sink->waits_when_full || sink->is_closed || sink->write_errno ||
            !(is_control || buffer_can_free_chunk(&sink->buffer)))
            return chunk;
        sem_post(&sink->wake_drain);
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
    }
}

bool recorder_allows_model(klap_name model)
{
    const struct subscription *subscription = recorder.subscription;

    if (!subscription)
        return true;
    for (size_t i = 0; i < subscription->count; i++)
        if (subscription->models[i] == model)
            return true;
    return model == 0 && subscription->has_default_model;
}

enum klap_state klap_state_get(void)
{
    return recorder.state;
}

uint64_t klap_host_ticks(void)
{
    return recorder_ticks();
}

int64_t klap_now_ns(void)
{
    return host_clock_ns(CLOCK_MONOTONIC_RAW);
}
