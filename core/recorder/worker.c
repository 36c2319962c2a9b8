#include "core/recorder/worker.h"

#include <errno.h>
#include <signal.h>

#include "core/base/host_clock.h"

#define NS_PER_SECOND INT64_C(1000000000)

static struct timespec deadline_after(clockid_t clock, int64_t limit_ns)
{
    int64_t deadline_ns = host_clock_ns(clock) + (limit_ns > 0 ? limit_ns : 0);

    return (struct timespec){deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
}

int worker_start(pthread_t *out_thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, previous;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(out_thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!failure)
        pthread_setname_np(*out_thread, name);
    return failure;
}

bool worker_join(pthread_t thread, int64_t limit_ns)
{
    struct timespec deadline = deadline_after(CLOCK_REALTIME, limit_ns);

    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

bool worker_wait(sem_t *semaphore, int64_t limit_ns)
{
    struct timespec deadline = deadline_after(CLOCK_MONOTONIC, limit_ns);
    int result;

    while ((result = sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline)) != 0 && errno == EINTR)
        ;
    return result == 0;
}

bool worker_lock(pthread_mutex_t *mutex, int64_t limit_ns)
{
    struct timespec deadline = deadline_after(CLOCK_REALTIME, limit_ns);

    return pthread_mutex_timedlock(mutex, &deadline) == 0;
}
