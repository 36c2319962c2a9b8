/* Keeps the records of finished tasks until the tool collects them. */
#ifndef SIMNPU_RECORDS_H
#define SIMNPU_RECORDS_H

#include "simnpu_profiler.h"

/* Allocated with its task, so that finishing a task cannot fail. */
struct record {
    struct simnpu_task_record content;
    int64_t due_ns;
    struct record *prev, *next;
};

/* Drops the records that are waiting. */
void records_configure(const struct simnpu_clock_config *config);

/* Takes over `record`, which comes from malloc(). */
void records_add(struct record *record, int64_t end_ns);

void records_forget_parent(void);

#endif
