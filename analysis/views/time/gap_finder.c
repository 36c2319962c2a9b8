#include "analysis/views/time/gap_finder.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/base/amounts.h"
#include "core/timeline/timeline.h"

struct suspect {
    const char *name;
    int64_t start_ns, end_ns;
};

struct watched_device {
    const struct timeline_device *device;
    int64_t busy_until_ns; /* Absent before its first task. */
    const char *last_task;
    struct parts parts;
    ARRAY(struct suspect) suspects; /* Spans that may yet cover half of the next gap. */
};

void gap_finder_clear(struct gap_finder *finder)
{
    for (size_t i = 0; i < finder->devices.count; i++)
        free(finder->devices.items[i].suspects.items);
    free(finder->devices.items);
    *finder = (struct gap_finder){0};
}

static void watch_process(struct gap_finder *finder, const struct timeline_process *process)
{
    const struct timeline_device *device;

    gap_finder_clear(finder);
    finder->process = process;
    for (size_t i = 0; (device = timeline_device_at(process->timeline, i)); i++) {
        struct watched_device watched = {device, KLAP_NONE, .parts = parts_empty()};
        finder->is_out_of_memory |= !ARRAY_PUSH(&finder->devices, watched);
    }
}

/* How much of the idle time up to `now_ns` the span covers. Absent if none. */
static int64_t covered_ns(const struct watched_device *watched, const struct suspect *span,
                          int64_t now_ns)
{
    return elapsed_ns(amount_max(span->start_ns, watched->busy_until_ns),
                      amount_min(span->end_ns, now_ns));
}

static bool covers_half(const struct watched_device *watched, const struct suspect *span,
                        int64_t now_ns)
{
    int64_t covered = covered_ns(watched, span, now_ns);
    int64_t idle_ns = elapsed_ns(watched->busy_until_ns, now_ns);

    return covered > 0 && idle_ns > 0 && covered >= idle_ns - covered;
}

static bool add_suspect(struct watched_device *watched, const struct activity *activity)
{
    struct suspect *suspects = watched->suspects.items;
    int64_t now_ns = activity->start_ns;
    size_t kept = 0;

    for (size_t i = 0; i < watched->suspects.count; i++)
        if (suspects[i].end_ns > amount_max(now_ns, watched->busy_until_ns) ||
            covers_half(watched, &suspects[i], now_ns))
            suspects[kept++] = suspects[i];
    watched->suspects.count = kept;

    struct suspect suspect = {activity->name, activity->start_ns, activity->end_ns};
    return ARRAY_PUSH(&watched->suspects, suspect);
}

static void describe_gap(struct watched_device *watched, int64_t end_ns, struct gap *out_gap)
{
    int64_t shortest_ns = INT64_MAX;

    *out_gap = (struct gap){watched->busy_until_ns, end_ns, .cause = PART_HOST,
                            .previous_task = watched->last_task};
    memcpy(out_gap->part_ns, watched->parts.total_ns, sizeof out_gap->part_ns);
    for (enum time_part part = PART_WAIT; part < PART_HOST; part++)
        if (out_gap->part_ns[part] > out_gap->part_ns[out_gap->cause])
            out_gap->cause = part;
    for (size_t i = 0; i < watched->suspects.count; i++) {
        const struct suspect *span = &watched->suspects.items[i];
        int64_t length_ns = elapsed_ns(span->start_ns, span->end_ns);
        if (length_ns <= shortest_ns && covers_half(watched, span, end_ns)) {
            shortest_ns = length_ns;
            out_gap->during = span->name;
        }
    }
}

static bool add_slice(struct watched_device *watched, const struct activity *slice,
                      struct gap *out_gap)
{
    bool ends_gap = slice->is_selected && elapsed_ns(watched->busy_until_ns, slice->start_ns) > 0;

    parts_open_host(&watched->parts, slice->start_ns);
    if (ends_gap)
        describe_gap(watched, slice->start_ns, out_gap);
    memset(watched->parts.total_ns, 0, sizeof watched->parts.total_ns);
    parts_add(&watched->parts, slice);
    if (slice->end_ns >= watched->busy_until_ns) {
        watched->busy_until_ns = slice->end_ns;
        watched->last_task = slice->name;
    }
    return ends_gap;
}

bool gap_finder_add(struct gap_finder *finder, const struct activity *activity, struct gap *out_gap)
{
    if (finder->process != activity->process)
        watch_process(finder, activity->process);
    for (size_t i = 0; i < finder->devices.count; i++) {
        struct watched_device *watched = &finder->devices.items[i];
        if (activity->kind != ACTIVITY_SLICE)
            parts_add(&watched->parts, activity);
        else if (activity->queue->device == watched->device && activity->part != PART_NONE)
            return add_slice(watched, activity, out_gap);
        if (activity->kind == ACTIVITY_SPAN && activity->end_ns > watched->busy_until_ns)
            finder->is_out_of_memory |= !add_suspect(watched, activity);
    }
    return false;
}
