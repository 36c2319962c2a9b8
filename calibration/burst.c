#include "calibration/burst.h"

#include "calibration/geometry.h"

#include <stdlib.h>
#include <string.h>

/* Samples are named by their place among those of their source. Upper limits are negated, so that
 * on both sides the higher point is the tighter limit. */
struct burst_scratch {
    const struct clock_reading *samples[CLOCK_SOURCE_COUNT][BURST_MAX_SAMPLES];
    double ticks[BURST_MAX_SAMPLES], ns[2][BURST_MAX_SAMPLES];
    uint16_t order[BURST_MAX_SAMPLES];
};

/* The search for the corners of one side's hull. */
struct search {
    const struct clock_reading *const *samples;
    const double *ticks, *ns;
    struct burst *burst;
};

struct burst_scratch *burst_scratch_create(void)
{
    return malloc(sizeof(struct burst_scratch));
}

/* Keeps the keys in the order in which they came. */
static bool add_key(struct burst *burst, const struct clock_reading *sample)
{
    size_t at = 0;

    while (at < burst->key_count && burst->keys[at] < sample)
        at++;
    if (at < burst->key_count && burst->keys[at] == sample)
        return true;
    if (burst->key_count == BURST_MAX_KEYS)
        return false;
    for (size_t i = burst->key_count++; i > at; i--)
        burst->keys[i] = burst->keys[i - 1];
    burst->keys[at] = sample;
    return true;
}

/* Moves the points that are above a chord to the front, and returns their count. */
static size_t keep_above(const struct search *search, size_t left, size_t right, uint16_t *points,
                         size_t count, size_t *out_highest)
{
    const double *ticks = search->ticks, *ns = search->ns;
    struct point from = {ticks[left], ns[left]};
    double run = ticks[right] - from.ticks, rise = ns[right] - from.ns, most = 0;
    uint16_t above[BURST_MAX_SAMPLES];
    size_t kept = 0, dropped = 0;

    for (size_t i = 0; i < count; i++) {
        uint16_t point = points[i];
        double height = (ns[point] - from.ns) * run - (ticks[point] - from.ticks) * rise;

        /* No branch: which points are kept cannot be predicted. */
        above[kept] = points[dropped] = point;
        kept += height > 0;
        dropped = i + 1 - kept;
        if (height > most) {
            most = height;
            *out_highest = point;
        }
    }
    memmove(points + kept, points, dropped * sizeof *points);
    memcpy(points, above, kept * sizeof *points);
    return kept;
}

/* Quickhull: the point that is highest above a chord is a corner, and makes two chords of it.
 * `points` are those that may be above the chord from `left` to `right`. */
static bool add_corners(const struct search *search, size_t left, size_t right, uint16_t *points,
                        size_t count)
{
    struct chord {
        size_t left, right, highest;
        uint16_t *above;
        size_t count;
    } chords[BURST_MAX_KEYS];
    size_t waiting = 1;

    chords[0] = (struct chord){.left = left, .right = right, .above = points};
    chords[0].count = keep_above(search, left, right, points, count, &chords[0].highest);
    for (size_t turn = 0; waiting > 0; turn++) {
        struct chord whole = chords[--waiting];

        if (whole.count == 0)
            continue;
        if (turn + 2 > BURST_MAX_KEYS || !add_key(search->burst, search->samples[whole.highest]))
            return false;
        struct chord *first = &chords[waiting++], *second = &chords[waiting++];

        *first = (struct chord){.left = whole.left, .right = whole.highest, .above = whole.above};
        first->count = keep_above(search, first->left, first->right, first->above, whole.count,
                                  &first->highest);
        *second = (struct chord){
            .left = whole.highest, .right = whole.right, .above = whole.above + first->count};
        second->count = keep_above(search, second->left, second->right, second->above,
                                   whole.count - first->count, &second->highest);
    }
    return true;
}

static bool condense_source(const struct clock_reading *const *samples, uint64_t tick_mask,
                            struct burst_scratch *scratch, struct burst *burst)
{
    const struct clock_reading origin = *samples[0];
    int64_t after_ns = origin.after_ns, before_ns = origin.before_ns;
    int64_t least_width_ns = INT64_MAX;
    struct range ticks = RANGE_NONE;
    size_t lowest = 0, highest = 0, narrowest = 0;

    for (size_t i = 0; i < burst->sample_count; i++) {
        const struct clock_reading *sample = samples[i];

        scratch->ticks[i] = ticks_between(origin.ticks, sample->ticks, tick_mask);
        scratch->ns[0][i] = (double)(sample->after_ns - origin.after_ns);
        scratch->ns[1][i] = (double)(origin.before_ns - sample->before_ns);
        lowest = scratch->ticks[i] < ticks.low ? i : lowest;
        highest = scratch->ticks[i] > ticks.high ? i : highest;
        ticks = range_include(ticks, scratch->ticks[i]);
        after_ns = sample->after_ns < after_ns ? sample->after_ns : after_ns;
        before_ns = sample->before_ns > before_ns ? sample->before_ns : before_ns;
        if (sample->before_ns - sample->after_ns < least_width_ns) {
            least_width_ns = sample->before_ns - sample->after_ns;
            narrowest = i;
        }
    }
    burst->ends[0] = (struct clock_reading){samples[lowest]->ticks, after_ns, before_ns};
    burst->ends[1] = (struct clock_reading){samples[highest]->ticks, after_ns, before_ns};
    /* Several samples of one reading have no chord. */
    bool ok = (lowest != highest || burst->sample_count == 1) && add_key(burst, samples[lowest]) &&
              add_key(burst, samples[highest]) && add_key(burst, samples[narrowest]);

    for (size_t i = 0; i < burst->sample_count; i++)
        scratch->order[i] = (uint16_t)i;
    for (int side = 0; side < 2 && ok; side++)
        ok = add_corners(&(struct search){samples, scratch->ticks, scratch->ns[side], burst},
                         lowest, highest, scratch->order, burst->sample_count);
    return ok;
}

bool burst_condense(const struct sourced_sample *samples, size_t count, uint64_t tick_mask,
                    struct burst_scratch *scratch, struct burst out_bursts[CLOCK_SOURCE_COUNT])
{
    size_t counts[CLOCK_SOURCE_COUNT] = {0};

    for (const struct sourced_sample *next = samples; next < samples + count; next++) {
        if (next->sample.after_ns == CLOCK_UNKNOWN || next->sample.before_ns == CLOCK_UNKNOWN)
            return false;
        scratch->samples[next->source][counts[next->source]++] = &next->sample;
    }
    for (int source = 0; source < CLOCK_SOURCE_COUNT; source++) {
        out_bursts[source].sample_count = counts[source];
        out_bursts[source].key_count = 0;
        if (counts[source] > 0 &&
            !condense_source(scratch->samples[source], tick_mask, scratch, &out_bursts[source]))
            return false;
    }
    return true;
}
