/* A graph's histograms. They are kept directly, so they need no recording and lose nothing.
 *
 * Sums only ever grow. A reader gets them less those of its last commit, so nothing that is
 * measured between a copy and its commit is lost, nor anything by a write that fails. */
#ifndef KERNLAP_CORE_GRAPH_MEASURES_H
#define KERNLAP_CORE_GRAPH_MEASURES_H

#include <pthread.h>

#include "core/base/id_map.h"
#include "core/graph/settings.h"
#include "core/graph/topology.h"

enum measures_reader { READER_CAPTURES, READER_TRACE, READER_COUNT };

struct node_measures;

struct measures {
    const struct topology *topology;
    const Mediapipe__ProfilerConfig *settings;
    pthread_mutex_t lock; /* Held for a few additions at a time. */
    struct node_measures *nodes;
    struct id_map streams; /* The latest packets of each stream that a node reads. */
};

/* The topology is sealed. False when out of memory; free them all the same. Zeroed can be freed. */
bool measures_init(struct measures *measures, const struct topology *topology,
                   const Mediapipe__ProfilerConfig *settings);
void measures_free(struct measures *measures);

struct measured_call {
    int64_t start_usec;
    int64_t origin_usec; /* The earliest start of any call that led to this one. */
    int32_t node;
    enum klap_event_type type;
};

/* Takes all of `call` but its origin, which it sets. */
void measures_begin_call(struct measures *measures, struct measured_call *call,
                         const struct klap_packet *inputs, size_t input_count);
void measures_end_call(struct measures *measures, const struct measured_call *call,
                       int64_t end_usec, const struct klap_packet *outputs, size_t output_count);
void measures_add_packet(struct measures *measures, const struct klap_packet *packet,
                         int64_t made_usec);

/* Gives a node's profile, in `arena`. NULL when out of memory. */
Mediapipe__CalculatorProfile *measures_copy(struct measures *measures, size_t node,
                                            enum measures_reader reader, struct arena *arena);

/* Makes the reader's later copies leave out what `profile`, its last one, holds. */
void measures_commit(struct measures *measures, size_t node, enum measures_reader reader,
                     const Mediapipe__CalculatorProfile *profile);

/* Empties the histograms of READER_CAPTURES. */
void measures_reset(struct measures *measures);

#endif
