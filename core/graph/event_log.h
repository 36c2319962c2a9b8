/* A graph's newest events. The logs of a process are together the consumer of its live timeline. */
#ifndef KERNLAP_CORE_GRAPH_EVENT_LOG_H
#define KERNLAP_CORE_GRAPH_EVENT_LOG_H

#include "core/graph/settings.h"
#include "core/graph/topology.h"
#include "core/profile/graph_event.h"

struct event_log;

/* Starts kernlap if it is off. The log is paused at first. `settings` must outlive it. */
enum klap_status event_log_open(uint32_t graph, const struct topology *topology,
                                const struct graph_settings *settings, int64_t clock_offset_ns,
                                struct event_log **out_log, struct klap_error *out_error);

/* The last log stops kernlap, if a log started it. */
void event_log_close(struct event_log *log);

/* Device work is logged if it was launched while the log was not paused. */
void event_log_set_paused(struct event_log *log, bool is_paused);

/* A capture leaves an open call's events for the next, so that no call is cut in two. */
uint64_t event_log_begin_call(struct event_log *log);
void event_log_end_call(struct event_log *log, uint64_t call);

/* Events in the order of logging. Zeroed is empty; their text lasts as long as the log. */
struct event_selection {
    ARRAY(struct graph_event) events;
    ARRAY(uint64_t) positions; /* In the log. */
};

/* These first wait for the drain. Times are on the clock of the files. False when out of memory. */
bool event_log_select_window(struct event_log *log, int64_t begin_ns, int64_t end_ns,
                             struct event_selection *selection);
/* An `end_ns` of INT64_MAX selects open calls too. */
bool event_log_select_untaken(struct event_log *log, int64_t end_ns,
                              struct event_selection *selection);

/* Marks the events as taken, and reports those that were overwritten before they could be. */
void event_log_take(struct event_log *log, const struct event_selection *selection);
void event_selection_free(struct event_selection *selection);

#endif
