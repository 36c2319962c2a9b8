/* The items of a timeline, as the events that a GraphTrace is built from. */
#ifndef KERNLAP_CORE_PROFILE_GRAPH_EVENT_H
#define KERNLAP_CORE_PROFILE_GRAPH_EVENT_H

#include "core/timeline/timeline.h"

/* Serials from here on belong to items that have no place in the order of logging. */
#define FIRST_MADE_SERIAL (UINT64_C(1) << 62)

struct graph_event {
    int64_t time_ns; /* On the clock of MediaPipe's files. */
    uint64_t serial;
    uint64_t call;   /* 0: it joins the events with its node, input timestamp and type. */
    uint64_t thread; /* Any number that tells threads apart. */
    int64_t input_timestamp, packet_timestamp, data;
    const char *stream; /* Pooled, or NULL. */
    int32_t node;
    uint8_t type; /* enum klap_event_type. */
    bool is_finish;
};

/* What the events of one graph have in common. */
struct graph_event_source {
    int64_t clock_offset_ns; /* The last that was seen. */
    uint64_t made_count;
};

/* These leave the node to the caller, and return how many events they gave. */
size_t graph_events_of_event(struct graph_event_source *source, const struct timeline_event *event,
                             struct graph_event out_events[2]);
size_t graph_events_of_span(struct graph_event_source *source, const struct timeline_span *span,
                            struct graph_event out_events[2]);
/* A task without measured times gives none. */
size_t graph_events_of_task(struct graph_event_source *source, const struct timeline_task *task,
                            struct graph_event out_events[2]);
/* Only a calibration sample gives any. */
size_t graph_events_of_record(struct graph_event_source *source,
                              const struct timeline_record *record,
                              struct graph_event out_events[2]);

/* Whether a start and a finish of this type make one record. */
static inline bool event_type_is_paired(int type)
{
    return (type >= KLAP_EVENT_OPEN && type <= KLAP_EVENT_CLOSE) ||
           (type >= KLAP_EVENT_CPU_TASK_USER && type <= KLAP_EVENT_PACKET_QUEUED);
}

static inline bool event_type_is_call(int type)
{
    return type >= KLAP_EVENT_OPEN && type <= KLAP_EVENT_CLOSE;
}

/* False for MediaPipe's Unset, PreStream, Done and the like. */
static inline bool timestamp_is_ordinary(int64_t timestamp)
{
    return timestamp > INT64_MIN + 3 && timestamp < INT64_MAX - 3;
}

/* Bases are added to and taken from any number, special timestamps too. */
static inline int64_t wrapping_sum(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

static inline int64_t wrapping_difference(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

#endif
