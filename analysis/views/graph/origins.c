#include "analysis/views/graph/origins.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/base/amounts.h"
#include "core/profile/graph_event.h"

enum { REACH_RECORDS = 1 << 16 };

struct producer {
    struct packet_key packet;
    const struct call_record *record;
};

typedef ARRAY(const struct call_record *) record_stack;

static bool index_producers(struct origins *origins)
{
    groups_clear(&origins->producers);
    origins->producers = (struct groups)GROUPS_OF(struct producer, packet.timestamp);
    for (size_t i = 0; i < origins->records.count; i++) {
        const struct call_record *record = origins->records.items[i];

        for (size_t j = 0; j < record->output_count; j++) {
            struct producer *producer =
                groups_get(&origins->producers,
                           &(struct producer){record->packets[record->input_count + j], 0});
            if (!producer)
                return false;
            producer->record = record;
        }
    }
    return true;
}

/* Depth first. A node that is met again gives its own time, but is not followed further. */
static bool find_origin(struct origins *origins, const struct call_record *record,
                        record_stack *stack, int64_t *out_origin_usec)
{
    bool has_memory = ARRAY_PUSH(stack, record);

    *out_origin_usec = KLAP_NONE;
    origins->walk++;
    while (has_memory && stack->count) {
        record = stack->items[--stack->count];
        *out_origin_usec =
            amount_min(*out_origin_usec,
                       record->start_usec == KLAP_NONE ? record->finish_usec : record->start_usec);
        if (origins->walk_of_node[record->node + 1] == origins->walk)
            continue;
        origins->walk_of_node[record->node + 1] = origins->walk;
        for (size_t i = record->input_count; has_memory && i-- > 0;) {
            const struct producer *producer =
                groups_get(&origins->producers, &(struct producer){record->packets[i], NULL});

            has_memory = producer && (!producer->record || ARRAY_PUSH(stack, producer->record));
        }
    }
    return has_memory;
}

static bool report_until(struct origins *origins, size_t end)
{
    record_stack stack = {0};

    if (!origins->walk_of_node)
        origins->walk_of_node = calloc(origins->node_count + 1, sizeof *origins->walk_of_node);
    bool has_memory = origins->walk_of_node && index_producers(origins);
    while (has_memory && origins->reported_count < end) {
        const struct call_record *record = origins->records.items[origins->reported_count++];
        int64_t origin_usec;

        if (record->type != KLAP_EVENT_PROCESS)
            continue;
        has_memory = find_origin(origins, record, &stack, &origin_usec);
        origins->on_record(origins->user, record, origin_usec);
    }
    free(stack.items);
    return has_memory;
}

static void forget_oldest(struct origins *origins, size_t count)
{
    struct call_record **records = origins->records.items;

    for (size_t i = 0; i < count; i++)
        free(records[i]);
    origins->records.count -= count;
    origins->reported_count -= count < origins->reported_count ? count : origins->reported_count;
    if (count)
        memmove(records, records + count, origins->records.count * sizeof(void *));
}

static struct call_record *copy_record(const Mediapipe__CalculatorTrace *message, int64_t base_usec)
{
    size_t input_count = message->n_input_trace, count = input_count + message->n_output_trace;
    struct call_record *record = malloc(sizeof *record + count * sizeof *record->packets);

    if (!record)
        return NULL;
    *record = (struct call_record){
        .start_usec = message->has_start_time ? base_usec + message->start_time : KLAP_NONE,
        .finish_usec = message->has_finish_time ? base_usec + message->finish_time : KLAP_NONE,
        .input_timestamp = message->has_input_timestamp ? message->input_timestamp : KLAP_NONE,
        .node = message->node_id,
        .thread = message->thread_id,
        .type = message->event_type,
        .input_count = input_count,
        .output_count = message->n_output_trace,
    };
    for (size_t i = 0; i < count; i++) {
        const Mediapipe__StreamTrace *packet =
            i < input_count ? message->input_trace[i] : message->output_trace[i - input_count];

        record->packets[i] = (struct packet_key){packet->stream_id, packet->packet_timestamp};
    }
    return record;
}

bool origins_add(struct origins *origins, const Mediapipe__GraphTrace *trace)
{
    for (size_t i = 0; i < trace->n_calculator_trace; i++) {
        const Mediapipe__CalculatorTrace *message = trace->calculator_trace[i];

        if (message->event_type != KLAP_EVENT_PROCESS && !message->n_output_trace)
            continue;
        struct call_record *record = copy_record(message, trace->base_time);
        if (!record || !ARRAY_PUSH(&origins->records, record)) {
            free(record);
            return false;
        }
        if (origins->records.count < 3 * REACH_RECORDS)
            continue;
        if (!report_until(origins, 2 * REACH_RECORDS))
            return false;
        forget_oldest(origins, REACH_RECORDS);
    }
    return true;
}

bool origins_end_part(struct origins *origins)
{
    bool has_memory = report_until(origins, origins->records.count);

    forget_oldest(origins, origins->records.count);
    return has_memory;
}

void origins_free(struct origins *origins)
{
    forget_oldest(origins, origins->records.count);
    free(origins->records.items);
    free(origins->walk_of_node);
    groups_clear(&origins->producers);
}
