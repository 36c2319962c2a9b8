/* Ties the device's clock to the host's after a backlog, where the driver has no timer call.
 *
 * Work that runs long after it was enqueued is far from any QUEUED stamp, and its error bound grows
 * with the drift that the stamps cannot rule out. So once a wait has emptied the queue, a few
 * markers are put on it for their stamps. They do no work, and no call of the program's waits for
 * them.
 */
#ifndef KERNLAP_BACKENDS_OPENCL_PROBES_H
#define KERNLAP_BACKENDS_OPENCL_PROBES_H

#include "backends/opencl/queues.h"

/* Reads the `opencl_probes` setting. */
void probes_start(void);

/* Notes a command that will be timed. */
static inline void probes_note_launch(struct queue *queue, const struct klap_launch *launch)
{
    atomic_store_explicit(&queue->has_unprobed_work, true, memory_order_relaxed);
    atomic_store_explicit(&queue->may_be_released, false, memory_order_relaxed);
    /* A blocking call's stamp could be from any time in the wait. */
    if (launch->is_blocking)
        return;
    if (!atomic_load_explicit(&queue->first_stamp_host_ticks, memory_order_relaxed))
        atomic_store_explicit(&queue->first_stamp_host_ticks, launch->end_host_ticks,
                              memory_order_relaxed);
    atomic_store_explicit(&queue->last_stamp_host_ticks, launch->end_host_ticks,
                          memory_order_relaxed);
}

/* Call it inside the program's wait, after collecting. */
void probes_after_wait(struct queue *queue);

/* Gives the last markers about 10 ms to finish, if nothing of the program's is behind them. */
void probes_collect_at_exit(const struct collection *collection);

#endif
