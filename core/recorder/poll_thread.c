#include "core/recorder/poll_thread.h"

#include "core/recorder/backends.h"
#include "core/recorder/pause.h"

#define STUCK_LIMIT_NS INT64_C(2000000000)

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static void *run(void *argument)
{
    struct poll_thread *poller = argument;
    int64_t calibrate_ns = klap_now_ns() + poller->calibration_interval_ns;
    int64_t window_ns = pause_follow_window();

    for (;;) {
        int64_t wait_ns = earlier(calibrate_ns, window_ns) - klap_now_ns();

        if (backends_need_polling())
            wait_ns = earlier(wait_ns, poller->poll_interval_ns);
        if (worker_wait(&poller->stop, wait_ns))
            return NULL;
        int64_t now_ns = klap_now_ns();
        if (now_ns >= window_ns)
            window_ns = pause_follow_window();
        backends_poll();
        if (now_ns >= calibrate_ns) {
            backends_calibrate();
            calibrate_ns = now_ns + poller->calibration_interval_ns;
        }
    }
}

int poll_thread_start(struct poll_thread *poller)
{
    poller->poll_interval_ns = klap_setting_number("poll_interval");
    poller->calibration_interval_ns = klap_setting_number("calibration_interval");
    sem_init(&poller->stop, 0, 0);
    int failure = worker_start(&poller->thread, "kernlap-poll", run, poller);
    poller->is_running = !failure;
    return failure;
}

void poll_thread_stop(struct poll_thread *poller)
{
    if (!poller->is_running)
        return;
    sem_post(&poller->stop);
    if (!worker_join(poller->thread, STUCK_LIMIT_NS))
        pthread_detach(poller->thread);
}
