/* Command queues: profiling is turned on in each, and hidden from a program that did not ask. */
#ifndef KERNLAP_BACKENDS_OPENCL_QUEUES_H
#define KERNLAP_BACKENDS_OPENCL_QUEUES_H

#include "backends/common/handle_map.h"
#include "backends/opencl/pending.h"

enum { MOST_QUEUE_PROPERTIES = 64 };

/* There is one for each handle, for ever: events outlive the program's last release of their queue,
 * and still lead to it. It starts afresh, with a new id, when the driver reuses the handle. */
struct queue {
    struct queue *next;
    cl_command_queue handle;
    struct device *device;
    cl_context context;
    klap_queue id;
    const char *why_untimed; /* NULL if profiling is on. */
    atomic_bool hides_profiling;

    /* An earlier queue at this handle had profiling of the program's own. Its events must go on
     * giving times, so only those in `hidden_events` are refused. */
    bool follows_profiled_queue;
    struct handle_map hidden_events;

    bool has_edited_properties;
    size_t original_property_count;
    cl_queue_properties original_properties[MOST_QUEUE_PROPERTIES];

    struct pending pending;

    /* For probes.h. */
    _Atomic uint64_t first_stamp_host_ticks, last_stamp_host_ticks;
    atomic_bool has_unprobed_work;
    atomic_bool may_be_released;  /* Since its last launch, so `handle` may be dead. */
    pthread_mutex_t release_lock; /* Held to set that, and while a probe relies on its absence. */
};

/* NULL for a handle that was not made through the layer. */
struct queue *queue_find(cl_command_queue handle);

/* NULL for a user event. */
struct queue *queue_of_event(cl_event event);

/* Notes an event of the queue that the program is about to get. */
void queue_hand_out_event(struct queue *queue, cl_event event);

cl_command_queue queue_create(cl_api_clCreateCommandQueueWithProperties create, cl_context context,
                              cl_device_id device, const cl_queue_properties *properties,
                              cl_int *out_status);

void queues_collect(const struct collection *collection);
void queues_abandon_commands(void);

/* Drops all commands without calling the driver. No other thread may be in the layer. */
void queues_forget_commands(void);

void queues_install(cl_icd_dispatch *table);

#endif
