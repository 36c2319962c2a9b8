/* The commands of one queue that have not been seen to finish.
 *
 * They are polled: a driver may never call back for a failed command, and callbacks are slow. */
#ifndef KERNLAP_BACKENDS_OPENCL_PENDING_H
#define KERNLAP_BACKENDS_OPENCL_PENDING_H

#include "backends/opencl/devices.h"

/* No task has this id. Such a command is our own, and only its QUEUED stamp is reported. */
enum { PROBE_ID = 0 };

struct pending_command {
    cl_event event; /* We hold one reference. */
    struct device *device;
    uint64_t id;
    uint64_t start_host_ticks, end_host_ticks; /* Of the enqueue call. */
    klap_name caveat;
};

struct command_array {
    struct pending_command *items;
    size_t count, capacity;
};

/* Launches and the collector have an array and a lock each, so a launch never waits for a driver
 * call of the collector's. */
struct pending {
    atomic_size_t count;
    atomic_bool is_in_order;

    pthread_mutex_t launch_lock;
    struct command_array launched;

    pthread_mutex_t collector_lock;
    struct command_array backlog;
    size_t count_after_full_pass;
};

struct collection {
    bool is_full;      /* Look at every command, not only up to those still running. */
    bool is_patient;   /* Wait for another collector. Never where the driver may be calling back. */
    bool keeps_events; /* Releasing one could tear down a context, which is unsafe at exit. */

    /* What a wait has shown: by `seen_host_ticks` (0: nothing), `event` was over, and so was each
     * command whose enqueue call had returned by `launched_by_host_ticks`. */
    uint64_t seen_host_ticks;
    uint64_t launched_by_host_ticks;
    cl_event event;
};

/* Also empties a list that a fork() child has inherited, without calling the driver. */
void pending_init(struct pending *pending);

/* Takes over the command's event. False if the list is full or memory ran out. */
bool pending_add(struct pending *pending, const struct pending_command *command);

/* Reports the commands that are over. Never waits for a device. */
void pending_collect(struct pending *pending, const struct collection *collection);

/* Gives up on all commands, and releases their events. */
void pending_abandon(struct pending *pending);

/* Frees the memory of an empty list. */
void pending_trim(struct pending *pending);

/* Reports a task that will have no times, and says why. */
void report_untimed(uint64_t id, const char *why);

#endif
