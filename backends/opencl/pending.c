#include "backends/opencl/pending.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 256,
    MOST_PENDING = 1 << 20,
    /* A launching thread collects after this many, should kernlap's own fall behind. */
    LAUNCHES_PER_COLLECTION = 4096,
    /* How many running commands a quick pass steps over on an out-of-order queue. */
    OUT_OF_ORDER_LOOKAHEAD = 64,
    /* No clock reads this little at the end of a command. */
    LARGEST_PLACEHOLDER_TICKS = 3,
};

void pending_init(struct pending *pending)
{
    pthread_mutex_init(&pending->launch_lock, NULL);
    pthread_mutex_init(&pending->collector_lock, NULL);
    pending->launched = pending->backlog = (struct command_array){0};
    pending->count_after_full_pass = 0;
    pending->count = 0;
}

static bool reserve(struct command_array *array, size_t count)
{
    if (count <= array->capacity)
        return true;
    size_t capacity = count < FIRST_CAPACITY ? FIRST_CAPACITY : count * 2;
    struct pending_command *items = realloc(array->items, capacity * sizeof *items);
    if (!items)
        return false;
    array->items = items;
    array->capacity = capacity;
    return true;
}

bool pending_add(struct pending *pending, const struct pending_command *command)
{
    struct command_array *launched = &pending->launched;

    pthread_mutex_lock(&pending->launch_lock);
    size_t count = launched->count + 1;
    bool has_room = pending->count < MOST_PENDING && reserve(launched, count);
    if (has_room) {
        launched->items[launched->count++] = *command;
        pending->count++;
    }
    pthread_mutex_unlock(&pending->launch_lock);
    if (count % LAUNCHES_PER_COLLECTION == 0 || process_is_exiting)
        pending_collect(pending, &(struct collection){0});
    return has_room;
}

static void take_launched(struct pending *pending)
{
    struct command_array *launched = &pending->launched, *backlog = &pending->backlog;

    pthread_mutex_lock(&pending->launch_lock);
    if (!backlog->count) {
        struct command_array empty = *backlog;

        *backlog = *launched;
        *launched = empty;
    } else if (launched->count && reserve(backlog, backlog->count + launched->count)) {
        memcpy(backlog->items + backlog->count, launched->items,
               launched->count * sizeof *launched->items);
        backlog->count += launched->count;
        launched->count = 0;
    }
    pthread_mutex_unlock(&pending->launch_lock);
}

void report_untimed(uint64_t id, const char *why)
{
    klap_completion_report(&(struct klap_completion){.size = sizeof(struct klap_completion),
                                                     .id = id,
                                                     .outcome = KLAP_UNTIMED,
                                                     .note = klap_intern(why)});
}

static void explain(struct klap_completion *completion, enum klap_outcome outcome, const char *why,
                    cl_int error)
{
    char note[128];

    snprintf(note, sizeof note, "%s (OpenCL error %d)", why, error);
    completion->outcome = outcome;
    completion->note = klap_intern(note);
}

static void reject_constants(struct device *device, struct klap_completion *completion)
{
    char notice[512];

    completion->outcome = KLAP_UNTIMED;
    completion->note = klap_intern("the driver returns constants instead of times");
    if (atomic_exchange(&device->has_warned_of_constants, true))
        return;
    snprintf(notice, sizeof notice,
             "The OpenCL driver of %s returns constants instead of times, so tasks on it are "
             "untimed. A newer driver may have a timer.",
             device->name);
    klap_notice_report(notice);
}

static cl_int read_time(cl_event event, cl_profiling_info which, cl_ulong *out_ticks)
{
    return driver.clGetEventProfilingInfo(event, which, sizeof *out_ticks, out_ticks, NULL);
}

static void read_times(const struct pending_command *command, struct klap_completion *completion)
{
    cl_ulong queued = 0, start = 0, end = 0;
    cl_int error = read_time(command->event, CL_PROFILING_COMMAND_START, &start);

    if (!error)
        error = read_time(command->event, CL_PROFILING_COMMAND_END, &end);
    if (error) {
        explain(completion, KLAP_UNTIMED, "the driver has no times for it", error);
        return;
    }
    /* Drivers with a good timer may leave a marker unstamped, which is worth no notice. */
    if (!end) {
        completion->outcome = KLAP_UNTIMED;
        completion->note = klap_intern("the driver returns zero instead of a time");
        return;
    }
    if (end <= LARGEST_PLACEHOLDER_TICKS) {
        reject_constants(command->device, completion);
        return;
    }
    completion->note = command->caveat;
    completion->clock = command->device->clock;
    completion->start_device_ticks = start;
    completion->end_device_ticks = end;
    if (read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued) == CL_SUCCESS && queued) {
        completion->has_queued = true;
        completion->queued_device_ticks = queued;
        device_offer_stamp(command->device, queued, command->start_host_ticks,
                           command->end_host_ticks);
    }
}

static void report_task(const struct pending_command *command, const struct collection *collection,
                        cl_int error, cl_int state)
{
    bool was_awaited = command->event == collection->event ||
                       command->end_host_ticks <= collection->launched_by_host_ticks;
    struct klap_completion completion = {
        .size = sizeof completion,
        .id = command->id,
        .seen_host_ticks = was_awaited ? collection->seen_host_ticks : klap_host_ticks(),
    };

    if (error)
        explain(&completion, KLAP_UNTIMED, "the driver does not tell whether it ran", error);
    else if (state < CL_COMPLETE)
        explain(&completion, KLAP_FAILED, "it failed, or a command that it waited for did", state);
    else
        read_times(command, &completion);
    klap_completion_report(&completion);
}

static void report_probe(const struct pending_command *probe)
{
    cl_ulong queued = 0;

    if (read_time(probe->event, CL_PROFILING_COMMAND_QUEUED, &queued) == CL_SUCCESS &&
        queued > LARGEST_PLACEHOLDER_TICKS)
        klap_clock_sample_report(&(struct klap_clock_sample){
            sizeof(struct klap_clock_sample), probe->device->clock, KLAP_SAMPLE_QUEUED, queued,
            probe->start_host_ticks, probe->end_host_ticks});
}

static bool report_if_over(const struct pending_command *command,
                           const struct collection *collection)
{
    cl_int state = CL_COMPLETE;
    cl_int error = driver.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                         sizeof state, &state, NULL);

    if (!error && state > CL_COMPLETE)
        return false;
    if (command->id == PROBE_ID)
        report_probe(command);
    else
        report_task(command, collection, error, state);
    if (!collection->keeps_events)
        driver.clReleaseEvent(command->event);
    return true;
}

static void collect_backlog(struct pending *pending, const struct collection *collection)
{
    struct command_array *backlog = &pending->backlog;
    size_t lookahead = pending->is_in_order ? 1 : OUT_OF_ORDER_LOOKAHEAD;
    size_t visited = 0, kept = 0;

    /* Finished commands may hide behind stuck ones. Looking at all whenever the backlog has
     * doubled finds them at a constant cost per command. */
    bool is_full = collection->is_full ||
                   (!pending->is_in_order && backlog->count > 2 * pending->count_after_full_pass);
    for (; visited < backlog->count && (is_full || kept < lookahead); visited++) {
        if (!report_if_over(&backlog->items[visited], collection))
            backlog->items[kept++] = backlog->items[visited];
    }
    size_t reported = visited - kept;
    if (reported)
        memmove(backlog->items + kept, backlog->items + visited,
                (backlog->count - visited) * sizeof *backlog->items);
    backlog->count -= reported;
    pending->count -= reported;
    if (is_full || backlog->count < pending->count_after_full_pass)
        pending->count_after_full_pass = backlog->count;
}

void pending_collect(struct pending *pending, const struct collection *collection)
{
    if (!pending->count)
        return;
    KEEP_ERRNO;
    if (collection->is_patient ? !lock_patiently(&pending->collector_lock)
                               : pthread_mutex_trylock(&pending->collector_lock) != 0)
        return;
    take_launched(pending);
    collect_backlog(pending, collection);
    pthread_mutex_unlock(&pending->collector_lock);
}

void pending_abandon(struct pending *pending)
{
    struct command_array *backlog = &pending->backlog;

    if (!pending->count || !lock_patiently(&pending->collector_lock))
        return;
    take_launched(pending);
    for (size_t i = 0; i < backlog->count; i++)
        driver.clReleaseEvent(backlog->items[i].event);
    pending->count -= backlog->count;
    backlog->count = 0;
    pthread_mutex_unlock(&pending->collector_lock);
}

void pending_trim(struct pending *pending)
{
    if (pthread_mutex_trylock(&pending->collector_lock) != 0)
        return;
    pthread_mutex_lock(&pending->launch_lock);
    if (!pending->count) {
        free(pending->launched.items);
        free(pending->backlog.items);
        pending->launched = pending->backlog = (struct command_array){0};
    }
    pthread_mutex_unlock(&pending->launch_lock);
    pthread_mutex_unlock(&pending->collector_lock);
}
