#include "core/profile/trace_builder.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

/* A program that never reuses a payload's address must not make us grow for ever. */
enum { MAX_REMEMBERED_PAYLOADS = 1 << 18 };

enum key_kind { KEY_CALL, KEY_TASK, KEY_PACKET };

struct key {
    int64_t kind, type, owner, number;
};

struct entry {
    struct key key;
    Mediapipe__CalculatorTrace *record; /* Of a call or task. */
    int64_t finish_usec;                /* Of a packet's producer. */
    UT_hash_handle hh;
};

struct build {
    struct trace_builder *builder;
    struct arena *arena;
    Mediapipe__GraphTrace *trace;
    struct entry *entries;
};

static struct entry *find_entry(struct build *build, struct key key)
{
    struct entry *entry;

    HASH_FIND(hh, build->entries, &key, sizeof key, entry);
    return entry;
}

static struct entry *obtain_entry(struct build *build, struct key key)
{
    struct entry *entry = find_entry(build, key);

    if (entry || !(entry = arena_array(build->arena, 1, sizeof *entry)))
        return entry;
    entry->key = key;
    HASH_ADD(hh, build->entries, key, sizeof key, entry);
    build->arena->is_out_of_memory |= !HASH_WAS_ADDED(entry);
    return entry;
}

/* Returns the number of `id`, which is `next` if it had none. Numbers are not 0. */
static int64_t number_of(struct build *build, struct id_map *map, uint64_t id, int64_t next)
{
    int64_t *number = id_map_obtain(map, id, sizeof *number);

    build->arena->is_out_of_memory |= !number;
    if (number && !*number)
        *number = next;
    return number ? *number : 0;
}

static int32_t stream_id(struct build *build, const char *stream)
{
    struct trace_builder *builder = build->builder;
    int64_t next = (int64_t)builder->stream_names.count;

    if (!ARRAY_RESERVE(&builder->stream_names, 1)) {
        build->arena->is_out_of_memory = true;
        return 0;
    }
    int64_t id = number_of(build, &builder->stream_ids, (uintptr_t)stream, next);
    if (id == next)
        builder->stream_names.items[builder->stream_names.count++] = (char *)stream;
    return (int32_t)id;
}

static int64_t event_data(struct build *build, const struct graph_event *event)
{
    struct trace_builder *builder = build->builder;

    if (!event->data || event->type == KLAP_EVENT_PACKET_QUEUED)
        return event->data;
    if (builder->payload_ids.count == MAX_REMEMBERED_PAYLOADS)
        id_map_clear(&builder->payload_ids, free);
    int64_t id =
        number_of(build, &builder->payload_ids, (uint64_t)event->data, builder->payload_count + 1);
    builder->payload_count += id > builder->payload_count;
    return id;
}

static void fix_bases(struct build *build, const struct graph_event *events, size_t count)
{
    struct trace_builder *builder = build->builder;
    int64_t time_ns = INT64_MAX, timestamp = INT64_MAX;

    for (const struct graph_event *event = events; event < events + count; event++) {
        if (event->time_ns < time_ns)
            time_ns = event->time_ns;
        if (timestamp_is_ordinary(event->input_timestamp) && event->input_timestamp < timestamp)
            timestamp = event->input_timestamp;
        if (timestamp_is_ordinary(event->packet_timestamp) && event->packet_timestamp < timestamp)
            timestamp = event->packet_timestamp;
    }
    builder->has_bases = true;
    builder->base_timestamp = timestamp == INT64_MAX ? 0 : timestamp;
    builder->base_time_usec = time_ns / 1000;
    while (id_map_get(&builder->base_times, (uint64_t)builder->base_time_usec))
        builder->base_time_usec--;
    number_of(build, &builder->base_times, (uint64_t)builder->base_time_usec, 1);
}

static int64_t time_of(const struct build *build, const struct graph_event *event)
{
    return event->time_ns / 1000 - build->builder->base_time_usec;
}

static bool has_stream_trace(const struct graph_event *event)
{
    return event->stream && event_type_is_paired(event->type) &&
           (event->type < KLAP_EVENT_GPU_TASK || event->type > KLAP_EVENT_GPU_CALIBRATION);
}

static struct key packet_key(const struct graph_event *event)
{
    return (struct key){KEY_PACKET, event->type, (intptr_t)event->stream, event->packet_timestamp};
}

static Mediapipe__CalculatorTrace *new_record(struct build *build, const struct graph_event *event)
{
    struct trace_builder *builder = build->builder;
    Mediapipe__CalculatorTrace *record =
        arena_message(build->arena, &mediapipe__calculator_trace__descriptor);
    int64_t thread_number = number_of(build, &builder->thread_ids, event->thread,
                                      (int64_t)builder->thread_ids.count + 1);

    if (!ARENA_APPEND(build->arena, build->trace, calculator_trace, record))
        return NULL;
    SET_FIELD(record, node_id, event->node);
    SET_FIELD(record, event_type, event->type);
    SET_FIELD(record, thread_id, (int32_t)(thread_number - 1));
    if (event->input_timestamp != KLAP_NONE)
        SET_FIELD(record, input_timestamp,
                  wrapping_difference(event->input_timestamp, builder->base_timestamp));
    return record;
}

static Mediapipe__CalculatorTrace *record_of(struct build *build, const struct graph_event *event)
{
    if (build->builder->writes_instant_events ||
        (!event->call && !event_type_is_paired(event->type)))
        return new_record(build, event);

    struct entry *entry = obtain_entry(
        build, event->call
                   ? (struct key){KEY_CALL, event->type, 0, (int64_t)event->call}
                   : (struct key){KEY_TASK, event->type, event->node, event->input_timestamp});
    if (entry && !entry->record)
        entry->record = new_record(build, event);
    return entry ? entry->record : NULL;
}

static void add_stream_trace(struct build *build, Mediapipe__CalculatorTrace *record,
                             const struct graph_event *event)
{
    Mediapipe__StreamTrace *packet =
        arena_message(build->arena, &mediapipe__stream_trace__descriptor);

    if (!(event->is_finish ? ARENA_APPEND(build->arena, record, output_trace, packet)
                           : ARENA_APPEND(build->arena, record, input_trace, packet)))
        return;
    SET_FIELD(packet, stream_id, stream_id(build, event->stream));
    SET_FIELD(packet, packet_timestamp,
              wrapping_difference(event->packet_timestamp, build->builder->base_timestamp));
    SET_FIELD(packet, event_data, event_data(build, event));
    if (event->is_finish || build->builder->writes_instant_events)
        return;
    const struct entry *producer = find_entry(build, packet_key(event));
    if (producer)
        SET_FIELD(packet, start_time, producer->finish_usec);
    SET_FIELD(packet, finish_time, time_of(build, event));
}

static void add_event(struct build *build, const struct graph_event *event)
{
    Mediapipe__CalculatorTrace *record = record_of(build, event);
    int64_t time_usec = time_of(build, event);

    if (!record)
        return;
    if (event->is_finish && (!record->has_finish_time || time_usec < record->finish_time))
        SET_FIELD(record, finish_time, time_usec);
    if (!event->is_finish && (!record->has_start_time || time_usec < record->start_time))
        SET_FIELD(record, start_time, time_usec);
    if (has_stream_trace(event))
        add_stream_trace(build, record, event);
}

Mediapipe__GraphTrace *trace_builder_build(struct trace_builder *builder,
                                           const struct graph_event *events, size_t count,
                                           struct arena *arena)
{
    struct build build = {builder, arena, arena_message(arena, &mediapipe__graph_trace__descriptor),
                          NULL};

    if (!build.trace || (!builder->stream_names.count && !ARRAY_PUSH(&builder->stream_names, "")))
        return NULL;
    if (count && !builder->has_bases)
        fix_bases(&build, events, count);
    for (size_t i = 0; i < count; i++) {
        struct entry *producer = events[i].is_finish && has_stream_trace(&events[i])
                                     ? obtain_entry(&build, packet_key(&events[i]))
                                     : NULL;
        if (producer)
            producer->finish_usec = time_of(&build, &events[i]);
    }
    for (size_t i = 0; i < count; i++)
        add_event(&build, &events[i]);
    HASH_CLEAR(hh, build.entries);

    SET_FIELD(build.trace, base_time, builder->base_time_usec);
    SET_FIELD(build.trace, base_timestamp, builder->base_timestamp);
    for (size_t i = 0; i < builder->stream_names.count; i++)
        ARENA_APPEND(arena, build.trace, stream_name, builder->stream_names.items[i]);
    return arena->is_out_of_memory ? NULL : build.trace;
}

void trace_builder_next_graph(struct trace_builder *builder)
{
    builder->has_bases = false;
    id_map_clear(&builder->stream_ids, free);
}

void trace_builder_free(struct trace_builder *builder)
{
    free(builder->stream_names.items);
    id_map_clear(&builder->stream_ids, free);
    id_map_clear(&builder->thread_ids, free);
    id_map_clear(&builder->payload_ids, free);
    id_map_clear(&builder->base_times, free);
}
