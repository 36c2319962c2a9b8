#include "core/graph/measures.h"

#include <stdlib.h>
#include <string.h>

#include "core/profile/graph_event.h"

enum { PACKETS_PER_STREAM = 400 };

/* A node's histograms are these, and then one for each input. Each is its total, then its counts.
 */
enum { RUNTIME, INPUT_LATENCY, OUTPUT_LATENCY, FIRST_STREAM_LATENCY };

struct node_measures {
    int64_t open_usec, close_usec;
    size_t word_count;
    int64_t *sums, *committed[READER_COUNT];
};

struct known_packet {
    int64_t timestamp, made_usec, origin_usec;
};

struct stream_packets {
    size_t added_count;
    struct known_packet ring[PACKETS_PER_STREAM];
};

static size_t offset_of(const struct measures *measures, size_t histogram)
{
    return histogram * (1 + (size_t)measures->settings->num_histogram_intervals);
}

bool measures_init(struct measures *measures, const struct topology *topology,
                   const Mediapipe__ProfilerConfig *settings)
{
    *measures =
        (struct measures){topology, settings, PTHREAD_MUTEX_INITIALIZER,
                          .nodes = calloc(topology->nodes.count + 1, sizeof *measures->nodes)};
    for (size_t i = 0; measures->nodes && i < topology->nodes.count; i++) {
        const struct graph_node *described = &topology->nodes.items[i];
        size_t stream_count = settings->enable_stream_latency ? described->input_count : 0;
        size_t words = offset_of(measures, FIRST_STREAM_LATENCY + stream_count);
        int64_t *sums = calloc((1 + READER_COUNT) * words, sizeof *sums);

        if (!sums)
            return false;
        measures->nodes[i] = (struct node_measures){
            KLAP_NONE, KLAP_NONE, words, sums, {sums + words, sums + 2 * words}};
        for (size_t j = 0; j < stream_count; j++)
            if (!id_map_obtain(&measures->streams, described->inputs[j].stream_name,
                               sizeof(struct stream_packets)))
                return false;
    }
    return measures->nodes != NULL;
}

void measures_free(struct measures *measures)
{
    for (size_t i = 0; measures->nodes && i < measures->topology->nodes.count; i++)
        free(measures->nodes[i].sums);
    free(measures->nodes);
    id_map_clear(&measures->streams, free);
    *measures = (struct measures){0};
}

static void add_sample(struct measures *measures, int32_t node, size_t histogram, int64_t from_usec,
                       int64_t to_usec)
{
    int64_t *sums = measures->nodes[node].sums + offset_of(measures, histogram);
    int64_t last = measures->settings->num_histogram_intervals - 1, duration_usec;

    if (__builtin_sub_overflow(to_usec, from_usec, &duration_usec) || duration_usec < 0)
        return;
    int64_t interval = duration_usec / measures->settings->histogram_interval_size_usec;
    sums[0] = wrapping_sum(sums[0], duration_usec);
    sums[1 + (interval < last ? interval : last)]++;
}

static void remember(struct measures *measures, const struct klap_packet *packet, int64_t made_usec,
                     int64_t origin_usec)
{
    struct stream_packets *stream = id_map_get(&measures->streams, packet->stream);

    if (stream && packet->timestamp != KLAP_NONE)
        stream->ring[stream->added_count++ % PACKETS_PER_STREAM] =
            (struct known_packet){packet->timestamp, made_usec, origin_usec};
}

static const struct known_packet *recall(const struct measures *measures, klap_name stream_name,
                                         const struct klap_packet *packets, size_t count)
{
    const struct stream_packets *stream = id_map_get(&measures->streams, stream_name);
    size_t given = 0;

    while (given < count && packets[given].stream != stream_name)
        given++;
    for (size_t age = 1; given < count && age <= stream->added_count && age <= PACKETS_PER_STREAM;
         age++) {
        const struct known_packet *known =
            &stream->ring[(stream->added_count - age) % PACKETS_PER_STREAM];

        if (known->timestamp == packets[given].timestamp)
            return known;
    }
    return NULL;
}

void measures_begin_call(struct measures *measures, struct measured_call *call,
                         const struct klap_packet *inputs, size_t input_count)
{
    const struct graph_node *node = &measures->topology->nodes.items[call->node];

    call->origin_usec = call->start_usec;
    if (!measures->settings->enable_profiler || !measures->settings->enable_stream_latency)
        return;
    pthread_mutex_lock(&measures->lock);
    for (size_t i = 0; i < node->input_count; i++) {
        const struct known_packet *known =
            node->inputs[i].is_back_edge
                ? NULL
                : recall(measures, node->inputs[i].stream_name, inputs, input_count);

        if (!known)
            continue;
        add_sample(measures, call->node, FIRST_STREAM_LATENCY + i, known->made_usec,
                   call->start_usec);
        if (known->origin_usec < call->origin_usec)
            call->origin_usec = known->origin_usec;
    }
    pthread_mutex_unlock(&measures->lock);
}

void measures_end_call(struct measures *measures, const struct measured_call *call,
                       int64_t end_usec, const struct klap_packet *outputs, size_t output_count)
{
    struct node_measures *node = &measures->nodes[call->node];

    if (!measures->settings->enable_profiler)
        return;
    pthread_mutex_lock(&measures->lock);
    if (call->type == KLAP_EVENT_PROCESS) {
        add_sample(measures, call->node, RUNTIME, call->start_usec, end_usec);
        add_sample(measures, call->node, INPUT_LATENCY, call->origin_usec, call->start_usec);
        add_sample(measures, call->node, OUTPUT_LATENCY, call->origin_usec, end_usec);
    } else if (end_usec >= call->start_usec) {
        *(call->type == KLAP_EVENT_OPEN ? &node->open_usec : &node->close_usec) =
            end_usec - call->start_usec;
    }
    for (size_t i = 0; i < output_count; i++)
        remember(measures, &outputs[i], end_usec, call->origin_usec);
    pthread_mutex_unlock(&measures->lock);
}

void measures_add_packet(struct measures *measures, const struct klap_packet *packet,
                         int64_t made_usec)
{
    pthread_mutex_lock(&measures->lock);
    remember(measures, packet, made_usec, made_usec);
    pthread_mutex_unlock(&measures->lock);
}

static Mediapipe__TimeHistogram *histogram_message(const struct measures *measures, int64_t *sums,
                                                   size_t histogram, struct arena *arena)
{
    Mediapipe__TimeHistogram *message =
        arena_message(arena, &mediapipe__time_histogram__descriptor);

    if (!message)
        return NULL;
    sums += offset_of(measures, histogram);
    SET_FIELD(message, total, sums[0]);
    SET_FIELD(message, interval_size_usec, measures->settings->histogram_interval_size_usec);
    SET_FIELD(message, num_intervals, measures->settings->num_histogram_intervals);
    message->n_count = (size_t)message->num_intervals;
    message->count = sums + 1;
    return message;
}

static void add_latencies(const struct measures *measures, const struct graph_node *node,
                          int64_t *sums, Mediapipe__CalculatorProfile *profile, struct arena *arena)
{
    profile->process_input_latency = histogram_message(measures, sums, INPUT_LATENCY, arena);
    profile->process_output_latency = histogram_message(measures, sums, OUTPUT_LATENCY, arena);
    for (size_t i = 0; i < node->input_count; i++) {
        Mediapipe__StreamProfile *stream =
            arena_message(arena, &mediapipe__stream_profile__descriptor);

        if (!ARENA_APPEND(arena, profile, input_stream_profiles, stream))
            return;
        stream->name = node->inputs[i].stream;
        SET_FIELD(stream, back_edge, node->inputs[i].is_back_edge);
        stream->latency = histogram_message(measures, sums, FIRST_STREAM_LATENCY + i, arena);
    }
}

Mediapipe__CalculatorProfile *measures_copy(struct measures *measures, size_t node,
                                            enum measures_reader reader, struct arena *arena)
{
    const struct graph_node *described = &measures->topology->nodes.items[node];
    const struct node_measures *measured = &measures->nodes[node];
    Mediapipe__CalculatorProfile *profile =
        arena_message(arena, &mediapipe__calculator_profile__descriptor);
    int64_t *sums = arena_array(arena, measured->word_count, sizeof *sums);

    if (!profile || !sums)
        return NULL;
    pthread_mutex_lock(&measures->lock);
    for (size_t i = 0; i < measured->word_count; i++)
        sums[i] = wrapping_difference(measured->sums[i], measured->committed[reader][i]);
    if (measured->open_usec != KLAP_NONE)
        SET_FIELD(profile, open_runtime, measured->open_usec);
    if (measured->close_usec != KLAP_NONE)
        SET_FIELD(profile, close_runtime, measured->close_usec);
    pthread_mutex_unlock(&measures->lock);

    profile->name = described->message->name;
    if (measures->settings->enable_profiler)
        profile->process_runtime = histogram_message(measures, sums, RUNTIME, arena);
    if (measures->settings->enable_profiler && measures->settings->enable_stream_latency)
        add_latencies(measures, described, sums, profile, arena);
    return arena->is_out_of_memory ? NULL : profile;
}

void measures_commit(struct measures *measures, size_t node, enum measures_reader reader,
                     const Mediapipe__CalculatorProfile *profile)
{
    struct node_measures *measured = &measures->nodes[node];

    if (!profile->process_runtime)
        return;
    /* A copy's histograms point into one array, which has the layout of the sums. */
    const int64_t *copied = profile->process_runtime->count - 1;
    pthread_mutex_lock(&measures->lock);
    for (size_t i = 0; i < measured->word_count; i++)
        measured->committed[reader][i] = wrapping_sum(measured->committed[reader][i], copied[i]);
    pthread_mutex_unlock(&measures->lock);
}

void measures_reset(struct measures *measures)
{
    pthread_mutex_lock(&measures->lock);
    for (size_t i = 0; i < measures->topology->nodes.count; i++) {
        struct node_measures *node = &measures->nodes[i];

        memcpy(node->committed[READER_CAPTURES], node->sums, node->word_count * sizeof *node->sums);
    }
    pthread_mutex_unlock(&measures->lock);
}
