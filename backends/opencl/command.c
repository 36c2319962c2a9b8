#include "backends/opencl/command.h"

#include "backends/opencl/probes.h"

cl_event *command_begin_on(struct command *command, const struct klap_launch *call,
                           struct queue *queue, cl_bool is_blocking, cl_event *program_event)
{
    command->queue = queue;
    command->event = NULL;
    command->program_event = program_event;
    command->caveat = 0;
    command->is_recorded = command->is_in_wait_span = false;
    if (!backend_is_started || !queue || !queue->device)
        return program_event;
    command->is_in_wait_span = is_blocking && klap_wait_begin(call->api, queue->id);
    command->launch = *call;
    command->launch.queue = queue->id;
    command->launch.is_blocking = is_blocking;
    /* Last, since the error bound of every time rests on how tightly the call is bracketed. */
    command->is_recorded = klap_launch_begin(&command->launch);
    return command->is_recorded ? &command->event : program_event;
}

bool command_is_task(struct command *command, cl_int status)
{
    if (command->is_recorded)
        command->launch.end_host_ticks = klap_host_ticks();
    command->driver_errno = errno;
    command->status = status;
    return command->is_recorded && status == CL_SUCCESS;
}

/* A blocking write may return as soon as its data is copied, so the event has the last word. */
static struct collection learn_from_blocking(const struct command *command)
{
    struct collection collection = {.is_patient = true};
    cl_int state = CL_QUEUED;

    driver.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                          NULL);
    if (state == CL_COMPLETE) {
        collection.seen_host_ticks = klap_host_ticks();
        collection.event = command->event;
        if (command->queue->pending.is_in_order)
            collection.launched_by_host_ticks = command->launch.start_host_ticks;
    }
    return collection;
}

/* Returns NULL, or why the command will have no times. */
static const char *watch(const struct command *command)
{
    struct queue *queue = command->queue;
    const struct pending_command entry = {
        .event = command->event,
        .device = queue->device,
        .id = command->launch.id,
        .start_host_ticks = command->launch.start_host_ticks,
        .end_host_ticks = command->launch.end_host_ticks,
        .caveat = command->caveat,
    };

    if (queue->why_untimed)
        return queue->why_untimed;
    if (!pending_add(&queue->pending, &entry))
        return "too many commands were unfinished on its queue";
    probes_note_launch(queue, &command->launch);
    return NULL;
}

static void record_task(const struct command *command)
{
    struct collection after_blocking;
    const char *why_untimed = "the call gives no event to time";

    if (command->event && command->launch.is_blocking)
        after_blocking = learn_from_blocking(command);
    klap_launch_end(&command->launch);
    if (command->event) {
        if (command->program_event)
            driver.clRetainEvent(command->event);
        why_untimed = watch(command);
        if (why_untimed) {
            driver.clReleaseEvent(command->event);
        } else if (command->launch.is_blocking) {
            pending_collect(&command->queue->pending, &after_blocking);
            probes_after_wait(command->queue);
        }
    }
    if (why_untimed)
        report_untimed(command->launch.id, why_untimed);
}

static void account_for(const struct command *command)
{
    if (!command->queue || !command->queue->device) {
        if (backend_is_started)
            klap_loss_report("OpenCL commands", "their queue was not made through the layer", 1);
        return;
    }
    if (command->program_event)
        queue_hand_out_event(command->queue, *command->program_event);
    if (command->is_recorded)
        record_task(command);
}

cl_int command_end(struct command *command)
{
    if (command->event && command->program_event)
        *command->program_event = command->event;
    if (command->status == CL_SUCCESS)
        account_for(command);
    else if (command->event && !command->program_event)
        driver.clReleaseEvent(command->event); /* A blocking call can fail after making it. */
    if (command->is_in_wait_span)
        klap_end();
    errno = command->driver_errno;
    return command->status;
}

cl_int command_finish(struct command *command, cl_int status, uint64_t bytes)
{
    if (command_is_task(command, status))
        command->launch.bytes = bytes;
    return command_end(command);
}
