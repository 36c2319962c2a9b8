/* Runs one job at a time beside the caller, so that a large trace is read on two cores. */
#ifndef KERNLAP_ANALYSIS_BASE_BACKGROUND_H
#define KERNLAP_ANALYSIS_BASE_BACKGROUND_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Zeroed is idle. The first job makes a thread, and from then on this must stay at its address. */
struct background {
    void (*job)(void *user);
    void *user;
    pthread_t thread;
    sem_t started, done;
    bool has_thread, is_busy;
};

/* `background` must be idle. A start costs tens of microseconds. Where no thread can be had, the
 * job has run when this returns. */
void background_start(struct background *background, void (*job)(void *user), void *user);

/* Returns once it is idle; what the job wrote can then be read. */
void background_wait(struct background *background);

/* Also ends its thread. */
void background_end(struct background *background);

#endif
