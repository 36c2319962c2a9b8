/* Writes the trace-event JSON that Chrome defined and PyTorch's tools extend, one event a line. */
#ifndef KERNLAP_ANALYSIS_EXPORT_TRACE_EVENTS_H
#define KERNLAP_ANALYSIS_EXPORT_TRACE_EVENTS_H

#include <stdio.h>

#include "analysis/base/text.h"
#include "analysis/export/drawing.h"

/* Set the first three members, and zero the rest. */
struct trace_events {
    FILE *out;
    int64_t base_ns; /* Is subtracted from times, since readers hold them in doubles. */
    bool rounds_to_microseconds;

    struct text_cache json;
    bool has_events, has_args, is_out_of_memory;
};

/* A negative `rank` is none. */
void trace_events_begin(struct trace_events *events, int64_t rank);
/* Releases `events`. Returns `status`, unless memory ran out. */
enum klap_status trace_events_end(struct trace_events *events, enum klap_status status,
                                  struct klap_error *out_error);

void trace_events_add_process(struct trace_events *events, const struct drawn_process *process);
void trace_events_add_track(struct trace_events *events, const struct track *track);

/* Writes a mark and its arrows. Returns false after a failure. */
bool trace_events_add_mark(struct trace_events *events, const struct mark *mark);

/* The same in steps, so that more arguments can be added. `prefix` stands before
 * the mark's name, and needs no escaping. */
void trace_events_open_mark(struct trace_events *events, const struct mark *mark,
                            const char *prefix);
void trace_events_add_arg(struct trace_events *events, const struct arg *arg);
/* Starts an argument whose value the caller writes. */
void trace_events_add_key(struct trace_events *events, const char *name);
bool trace_events_close_mark(struct trace_events *events, const struct mark *mark);

#endif
