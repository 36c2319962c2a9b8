#include "backends/opencl/probes.h"

#include <time.h>

enum {
    /* The first call after a wait finds cold caches, and so brackets its stamp loosely. */
    MARKERS_PER_PROBE = 6,
    /* The largest drift that is assumed adds 0.2 us in this time. */
    SHORT_GAP_NS = 200000,
    /* However well the rate is known, it may have wandered after this long. */
    LONG_GAP_NS = 100000000,
    /* Stamps over this many gaps pin the rate well enough to bridge one. */
    GAPS_OF_HISTORY = 4,
    EXIT_TRIES = 100,
    EXIT_PAUSE_NS = 100000,
};

static bool is_enabled;
static uint64_t origin_host_ticks;
static int64_t origin_ns;
static _Atomic(struct queue *) probed_queue;

void probes_start(void)
{
    is_enabled = klap_setting_number("opencl_probes");
    origin_host_ticks = klap_host_ticks();
    origin_ns = klap_now_ns();
}

static bool is_far_from_stamps(const struct queue *queue)
{
    uint64_t now_ticks = klap_host_ticks(), last_ticks = queue->last_stamp_host_ticks;
    double ns_per_tick =
        (double)(klap_now_ns() - origin_ns) / (double)(now_ticks - origin_host_ticks);
    double gap_ns = (double)(int64_t)(now_ticks - last_ticks) * ns_per_tick;
    double history_ns = (double)(int64_t)(last_ticks - queue->first_stamp_host_ticks) * ns_per_tick;

    return gap_ns > LONG_GAP_NS || (gap_ns > SHORT_GAP_NS && gap_ns * GAPS_OF_HISTORY > history_ns);
}

static bool enqueue_marker(struct queue *queue, cl_event gate)
{
    struct pending_command probe = {.device = queue->device, .id = PROBE_ID};

    probe.start_host_ticks = klap_host_ticks();
    cl_int status = driver.clEnqueueMarkerWithWaitList(queue->handle, 1, &gate, &probe.event);
    probe.end_host_ticks = klap_host_ticks();
    if (status != CL_SUCCESS)
        return false;
    if (!queue->first_stamp_host_ticks)
        queue->first_stamp_host_ticks = probe.end_host_ticks;
    queue->last_stamp_host_ticks = probe.end_host_ticks;
    if (pending_add(&queue->pending, &probe))
        return true;
    driver.clReleaseEvent(probe.event);
    return false;
}

/* Returns the event that holds the markers back, or NULL. On an idle queue each call would wake
 * the driver's thread, and take tens of microseconds. */
static cl_event enqueue_gated_markers(struct queue *queue)
{
    cl_event gate = driver.clCreateUserEvent(queue->context, NULL);

    for (int i = 0; gate && i < MARKERS_PER_PROBE && enqueue_marker(queue, gate); i++)
        continue;
    return gate;
}

static bool gains_from_probes(const struct device *device)
{
    return !device->has_timer_call && device->has_marker_with_wait_list &&
           !device->has_warned_of_constants;
}

void probes_after_wait(struct queue *queue)
{
    if (!is_enabled || !queue->has_unprobed_work || queue->pending.count || process_is_exiting ||
        !gains_from_probes(queue->device))
        return;
    KEEP_ERRNO;
    queue->has_unprobed_work = false;
    /* A thread that waits for an event need not own its queue, which another may be releasing. */
    if (!is_far_from_stamps(queue) || pthread_mutex_trylock(&queue->release_lock) != 0)
        return;
    cl_event gate = queue->may_be_released ? NULL : enqueue_gated_markers(queue);
    pthread_mutex_unlock(&queue->release_lock);
    if (!gate)
        return;
    driver.clSetUserEventStatus(gate, CL_COMPLETE);
    driver.clReleaseEvent(gate);
    probed_queue = queue;
}

void probes_collect_at_exit(const struct collection *collection)
{
    struct queue *queue = atomic_exchange(&probed_queue, NULL);

    for (int i = 0; queue && !queue->has_unprobed_work && queue->pending.count && i < EXIT_TRIES;
         i++) {
        nanosleep(&(struct timespec){.tv_nsec = EXIT_PAUSE_NS}, NULL);
        pending_collect(&queue->pending, collection);
    }
}
