#include "records.h"

#include <stdlib.h>
#include <utlist.h>

#include "device.h"

static struct record *records;
static int64_t delay_ns;
static bool shuffles;

static void hand_out(simnpu_record_visitor *visit, int64_t until_ns)
{
    struct record *record, *next, *kept = NULL;

    for (record = records; record; record = next) {
        next = record->next;
        if (record->due_ns > until_ns) {
            DL_APPEND(kept, record);
            continue;
        }
        if (visit)
            visit(&record->content);
        free(record);
    }
    records = kept;
}

void records_configure(const struct simnpu_clock_config *config)
{
    hand_out(NULL, INT64_MAX);
    delay_ns = config->completion_delay_ns;
    shuffles = config->shuffles_completions;
}

void records_add(struct record *record, int64_t end_ns)
{
    record->due_ns = end_ns + (shuffles ? random_up_to(delay_ns) : delay_ns);
    if (shuffles && random_up_to(1))
        DL_PREPEND(records, record);
    else
        DL_APPEND(records, record);
}

void records_forget_parent(void)
{
    records = NULL;
}

void simnpu_records_collect(simnpu_record_visitor *visit)
{
    pthread_mutex_lock(&device_lock);
    hand_out(visit, true_time_ns());
    pthread_mutex_unlock(&device_lock);
}

void simnpu_records_flush(simnpu_record_visitor *visit)
{
    pthread_mutex_lock(&device_lock);
    hand_out(visit, INT64_MAX);
    pthread_mutex_unlock(&device_lock);
}
