/* What touches every part of the runtime: a tool coming or going, and fork(). */
#include "counter.h"
#include "device.h"
#include "model.h"
#include "pool.h"
#include "records.h"
#include "stream.h"

void simnpu_profiler_subscribe(const struct simnpu_profiler *profiler,
                               const struct simnpu_clock_config *clock)
{
    pthread_mutex_lock(&device_lock);
    subscriber = profiler;
    subscription++;
    counter_configure(clock);
    records_configure(clock);
    streams_announce();
    pool_announce();
    models_announce();
    pthread_mutex_unlock(&device_lock);
}

void simnpu_profiler_unsubscribe(void)
{
    pthread_mutex_lock(&device_lock);
    subscriber = NULL;
    subscription++;
    pthread_mutex_unlock(&device_lock);
}

/* Another thread may have been halfway through a change, so nothing inherited is looked at. */
static void forget_parent(void)
{
    pthread_mutex_init(&device_lock, NULL);
    streams_forget_parent();
    pool_forget_parent();
    models_forget_parent();
    records_forget_parent();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}
