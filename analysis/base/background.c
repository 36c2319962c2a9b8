#include "analysis/base/background.h"

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* A signal came. */
        ;
}

static void *run_jobs(void *user)
{
    struct background *background = user;

    for (take(&background->started); background->job; take(&background->started)) {
        background->job(background->user);
        sem_post(&background->done);
    }
    return NULL;
}

void background_start(struct background *background, void (*job)(void *user), void *user)
{
    if (!background->has_thread) {
        sem_init(&background->started, 0, 0);
        sem_init(&background->done, 0, 0);
        background->has_thread =
            pthread_create(&background->thread, NULL, run_jobs, background) == 0;
    }
    background->job = job;
    background->user = user;
    background->is_busy = background->has_thread;
    if (background->has_thread)
        sem_post(&background->started);
    else
        job(user);
}

void background_wait(struct background *background)
{
    if (background->is_busy)
        take(&background->done);
    background->is_busy = false;
}

void background_end(struct background *background)
{
    if (!background->has_thread)
        return;
    background_wait(background);
    background->job = NULL;
    sem_post(&background->started);
    pthread_join(background->thread, NULL);
    background->has_thread = false;
}
