/* Brings each launch together with its completion and its records, in whatever order they come. */
#ifndef KERNLAP_CORE_TIMELINE_JOIN_H
#define KERNLAP_CORE_TIMELINE_JOIN_H

#include <kernlap/kernlap.h>

#include "core/base/id_map.h"
#include "core/format/rows.h"

struct joined_task {
    bool has_launch, has_completion;
    bool was_given_up; /* Too many tasks were open to keep waiting for this one. */
    struct launch_row launch;
    struct completion_row completion;
    ARRAY(Klap__Record *) records;
    struct joined_task *next_spare;
};

/* Set the first three, and zero the rest. */
struct join {
    void (*on_task)(void *user, const struct joined_task *task); /* It always has its launch. */
    void *user;
    bool keeps_records;
    struct id_map open_tasks;
    struct joined_task *spares;
};

/* False when out of memory. */
bool join_feed(struct join *join, const Klap__Batch *batch);

/* Hands over the launches that never completed, and frees everything. */
void join_end(struct join *join);

/* Returns a deep copy, for klap__record__free_unpacked(), or NULL when out of memory. */
Klap__Record *record_copy(const Klap__Record *record);

#endif
