#include "backends/opencl/queues.h"

#include <stdlib.h>
#include <string.h>

static struct handle_map queues_by_handle;
static _Atomic(struct queue *) queues; /* Only grows, so it is read without a lock. */

/* Our references show in the driver's counts, so they are dropped before the program looks. */
static const struct collection before_counting = {.is_full = true, .is_patient = true};

struct queue *queue_find(cl_command_queue handle)
{
    return handle_map_get(&queues_by_handle, (uintptr_t)handle);
}

struct queue *queue_of_event(cl_event event)
{
    cl_command_queue handle = NULL;

    if (event)
        driver.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle,
                              NULL);
    return queue_find(handle);
}

void queue_hand_out_event(struct queue *queue, cl_event event)
{
    if (queue->follows_profiled_queue && queue->hides_profiling)
        handle_map_put(&queue->hidden_events, (uintptr_t)event, queue);
}

void queues_collect(const struct collection *collection)
{
    for (struct queue *queue = queues; queue; queue = queue->next)
        pending_collect(&queue->pending, collection);
}

void queues_abandon_commands(void)
{
    for (struct queue *queue = queues; queue; queue = queue->next)
        pending_abandon(&queue->pending);
}

void queues_forget_commands(void)
{
    for (struct queue *queue = queues; queue; queue = queue->next) {
        pending_init(&queue->pending);
        pthread_mutex_init(&queue->release_lock, NULL);
    }
}

static struct queue *add_queue(cl_command_queue handle)
{
    struct queue *queue = calloc(1, sizeof *queue);

    if (!queue || !handle_map_put(&queues_by_handle, (uintptr_t)handle, queue)) {
        free(queue);
        return NULL;
    }
    pending_init(&queue->pending);
    pthread_mutex_init(&queue->release_lock, NULL);
    queue->next = queues;
    while (!atomic_compare_exchange_weak(&queues, &queue->next, queue))
        continue;
    return queue;
}

static void register_queue(struct queue *queue, bool is_in_order)
{
    queue->pending.is_in_order = is_in_order;
    queue->id = klap_queue_register(&(struct klap_queue_info){
        .size = sizeof(struct klap_queue_info),
        .device = queue->device ? queue->device->id : 0,
        .may_overlap = !is_in_order,
    });
}

/* `asked` is what the program asked for. */
static struct queue *track_queue(cl_command_queue handle, cl_context context, cl_device_id device,
                                 cl_command_queue_properties asked, bool has_added_profiling)
{
    KEEP_ERRNO;
    struct queue *queue = queue_find(handle);

    if (queue)
        queue->follows_profiled_queue |= !queue->hides_profiling && !queue->why_untimed;
    else if (!(queue = add_queue(handle)))
        return NULL;
    queue->device = device_find(device);
    queue->handle = handle;
    queue->context = context;
    queue->first_stamp_host_ticks = queue->last_stamp_host_ticks = 0;
    queue->has_unprobed_work = false;
    queue->hides_profiling = has_added_profiling;
    queue->has_edited_properties = false;
    if (has_added_profiling || (asked & CL_QUEUE_PROFILING_ENABLE))
        queue->why_untimed = NULL;
    else if (backend_is_started)
        queue->why_untimed = "the driver refused to turn on profiling for its queue";
    else
        queue->why_untimed = "its queue was made before kernlap started, without profiling";
    register_queue(queue, !(asked & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    return queue;
}

static bool needs_profiling(cl_command_queue_properties asked)
{
    return backend_is_started && !(asked & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static cl_command_queue create_command_queue(cl_context context, cl_device_id device,
                                             cl_command_queue_properties asked, cl_int *out_status)
{
    cl_command_queue handle = NULL;

    if (needs_profiling(asked))
        handle = driver.clCreateCommandQueue(context, device, asked | CL_QUEUE_PROFILING_ENABLE,
                                             out_status);
    bool has_added_profiling = handle;
    if (!handle)
        handle = driver.clCreateCommandQueue(context, device, asked, out_status);
    if (handle)
        track_queue(handle, context, device, asked, has_added_profiling);
    return handle;
}

cl_command_queue queue_create(cl_api_clCreateCommandQueueWithProperties create, cl_context context,
                              cl_device_id device, const cl_queue_properties *properties,
                              cl_int *out_status)
{
    cl_queue_properties edited[MOST_QUEUE_PROPERTIES + 2] = {0};
    cl_command_queue_properties asked = 0;
    cl_command_queue handle = NULL;
    size_t end = 0, flags_index = SIZE_MAX;

    for (; properties && properties[end]; end += 2) {
        if (properties[end] == CL_QUEUE_PROPERTIES) {
            flags_index = end;
            asked = properties[end + 1];
        }
    }
    if (needs_profiling(asked) && end < MOST_QUEUE_PROPERTIES) {
        for (size_t i = 0; i < end; i++)
            edited[i] = properties[i];
        flags_index = flags_index < end ? flags_index : end;
        edited[flags_index] = CL_QUEUE_PROPERTIES;
        edited[flags_index + 1] = asked | CL_QUEUE_PROFILING_ENABLE;
        handle = create(context, device, edited, out_status);
    }
    bool has_added_profiling = handle;
    if (!handle)
        handle = create(context, device, properties, out_status);
    struct queue *queue =
        handle ? track_queue(handle, context, device, asked, has_added_profiling) : NULL;
    if (queue && has_added_profiling) {
        queue->has_edited_properties = true;
        queue->original_property_count = properties ? end + 1 : 0;
        if (properties)
            memcpy(queue->original_properties, properties, (end + 1) * sizeof *properties);
    }
    return handle;
}

static cl_command_queue create_command_queue_with_properties(cl_context context,
                                                             cl_device_id device,
                                                             const cl_queue_properties *properties,
                                                             cl_int *out_status)
{
    return queue_create(driver.clCreateCommandQueueWithProperties, context, device, properties,
                        out_status);
}

static cl_int release_command_queue(cl_command_queue handle)
{
    struct queue *queue = queue_find(handle);

    /* First, so that the queue dies in the program's call, as it would without us. */
    if (queue) {
        bool is_locked = lock_patiently(&queue->release_lock);

        queue->may_be_released = true;
        if (is_locked)
            pthread_mutex_unlock(&queue->release_lock);
        pending_collect(&queue->pending, &(struct collection){0});
        pending_trim(&queue->pending);
    }
    return driver.clReleaseCommandQueue(handle);
}

static cl_int get_command_queue_info(cl_command_queue handle, cl_command_queue_info which,
                                     size_t room_bytes, void *out_value, size_t *out_bytes)
{
    struct queue *queue = queue_find(handle);

    if (queue && which == CL_QUEUE_REFERENCE_COUNT)
        pending_collect(&queue->pending, &before_counting);
    /* A driver from before OpenCL 3.0 must still refuse this query. */
    if (queue && which == CL_QUEUE_PROPERTIES_ARRAY && queue->has_edited_properties &&
        driver.clGetCommandQueueInfo(handle, which, 0, NULL, &(size_t){0}) == CL_SUCCESS)
        return answer_query(queue->original_properties,
                            queue->original_property_count * sizeof(cl_queue_properties),
                            room_bytes, out_value, out_bytes);

    cl_int status = driver.clGetCommandQueueInfo(handle, which, room_bytes, out_value, out_bytes);
    if (!status && out_value && which == CL_QUEUE_PROPERTIES && queue && queue->hides_profiling) {
        cl_command_queue_properties flags;

        memcpy(&flags, out_value, sizeof flags);
        flags &= ~CL_QUEUE_PROFILING_ENABLE;
        memcpy(out_value, &flags, sizeof flags);
    }
    return status;
}

static cl_int set_command_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
                                         cl_bool enable, cl_command_queue_properties *out_old)
{
    struct queue *queue = queue_find(handle);
    bool keeps_profiling =
        !enable && queue && (queue->hides_profiling || (backend_is_started && !queue->why_untimed));
    cl_int status = driver.clSetCommandQueueProperty(
        handle, keeps_profiling ? flags & ~CL_QUEUE_PROFILING_ENABLE : flags, enable, out_old);

    if (status || !queue)
        return status;
    if (out_old && queue->hides_profiling)
        *out_old &= ~CL_QUEUE_PROFILING_ENABLE;
    if (flags & CL_QUEUE_PROFILING_ENABLE) {
        queue->hides_profiling = keeps_profiling;
        if (enable)
            queue->why_untimed = NULL;
    }
    if ((flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) && enable && queue->pending.is_in_order)
        register_queue(queue, false);
    return status;
}

static cl_int get_event_profiling_info(cl_event event, cl_profiling_info which, size_t room_bytes,
                                       void *out_value, size_t *out_bytes)
{
    const struct queue *queue = queue_of_event(event);

    if (queue && queue->hides_profiling &&
        (!queue->follows_profiled_queue || handle_map_get(&queue->hidden_events, (uintptr_t)event)))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return driver.clGetEventProfilingInfo(event, which, room_bytes, out_value, out_bytes);
}

static cl_int get_event_info(cl_event event, cl_event_info which, size_t room_bytes,
                             void *out_value, size_t *out_bytes)
{
    struct queue *queue = which == CL_EVENT_REFERENCE_COUNT ? queue_of_event(event) : NULL;

    if (queue)
        pending_collect(&queue->pending, &before_counting);
    cl_int status = driver.clGetEventInfo(event, which, room_bytes, out_value, out_bytes);
    /* An exit handler may wait by polling, and nobody else collects by then. */
    if (process_is_exiting)
        queues_collect(&(struct collection){0});
    return status;
}

static cl_int get_context_info(cl_context context, cl_context_info which, size_t room_bytes,
                               void *out_value, size_t *out_bytes)
{
    if (which == CL_CONTEXT_REFERENCE_COUNT)
        queues_collect(&before_counting);
    return driver.clGetContextInfo(context, which, room_bytes, out_value, out_bytes);
}

/* An event may keep its context and its command's memory alive. */
static cl_int release_context(cl_context context)
{
    queues_collect(&(struct collection){0});
    return driver.clReleaseContext(context);
}

static cl_int release_mem_object(cl_mem memory)
{
    queues_collect(&(struct collection){0});
    return driver.clReleaseMemObject(memory);
}

void queues_install(cl_icd_dispatch *table)
{
    HOOK(table, clCreateCommandQueue, create_command_queue);
    HOOK(table, clCreateCommandQueueWithProperties, create_command_queue_with_properties);
    HOOK(table, clReleaseCommandQueue, release_command_queue);
    HOOK(table, clGetCommandQueueInfo, get_command_queue_info);
    HOOK(table, clSetCommandQueueProperty, set_command_queue_property);
    HOOK(table, clGetEventProfilingInfo, get_event_profiling_info);
    HOOK(table, clGetEventInfo, get_event_info);
    HOOK(table, clGetContextInfo, get_context_info);
    HOOK(table, clReleaseContext, release_context);
    HOOK(table, clReleaseMemObject, release_mem_object);
}
