#include "core/timeline/host_map.h"

#include <math.h>
#include <stdlib.h>

#define MAX_SAMPLE_ERROR_NS INT64_C(10000000000)

static inline int64_t along(const struct host_knot *knot, uint64_t ticks)
{
    double offset_ns = (double)(int64_t)(ticks - knot->ticks) * knot->ns_per_tick;

    if (!(fabs(offset_ns) < MAX_TIME_NS))
        return offset_ns < 0 ? -MAX_TIME_NS : MAX_TIME_NS;
    return time_within_range(knot->time_ns + (int64_t)(offset_ns + (offset_ns < 0 ? -0.5 : 0.5)));
}

static double rate_to(const struct host_knot *from, const struct host_knot *to)
{
    return (double)(to->time_ns - from->time_ns) / (double)(to->ticks - from->ticks);
}

/* If the piece passes the sample closely enough, moves the sample onto it. */
static bool extend(struct host_knot *piece, struct host_knot *sample)
{
    int64_t on_line_ns = along(piece, sample->ticks), miss_ns = llabs(on_line_ns - sample->time_ns);

    if (miss_ns > sample->error_ns)
        return false;
    sample->time_ns = on_line_ns;
    sample->error_ns += miss_ns;
    if (sample->error_ns > piece->error_ns)
        piece->error_ns = sample->error_ns;
    return true;
}

/* A day has millions of samples. Pieces with the overall rate grow ever longer as that settles. */
bool host_map_add(struct host_map *map, const Klap__HostSample *sample)
{
    struct host_knot knot = {sample->host_ticks, sample->time_ns, sample->error_ns, 1, true};

    if (knot.time_ns < 0 || knot.time_ns > MAX_TIME_NS || knot.error_ns < 0 ||
        knot.error_ns > MAX_SAMPLE_ERROR_NS)
        return true;
    if (map->knots.count == 0)
        return ARRAY_PUSH(&map->knots, knot);
    struct host_knot *first = map->knots.items, *last = first + map->knots.count - 1;
    if (knot.ticks <= last->ticks || knot.time_ns <= last->time_ns)
        return true;
    knot.ns_per_tick = rate_to(first, &knot);
    if (last > first && last[-1].has_overall_rate && extend(last - 1, &knot)) {
        map->knots.count--;
    } else if (last == first || !extend(last, &knot)) {
        last->ns_per_tick = rate_to(last, &knot);
        last->has_overall_rate = last == first;
        if (knot.error_ns > last->error_ns)
            last->error_ns = knot.error_ns;
    }
    return ARRAY_PUSH(&map->knots, knot);
}

static const struct host_knot *find_piece(struct host_map *map, uint64_t ticks)
{
    const struct host_knot *knots = map->knots.items;
    size_t low = 0;

    for (size_t high = map->knots.count - 1; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(knots[middle].ticks <= ticks ? &low : &high) = middle;
    }
    map->last_piece = low;
    return &knots[low];
}

/* Kept apart, so that the usual case saves no registers. */
__attribute__((noinline)) static int64_t look_up(struct host_map *map, uint64_t ticks,
                                                 int64_t *out_error_ns)
{
    static const struct host_knot identity = {.ns_per_tick = 1};
    const struct host_knot *first = map->knots.count ? map->knots.items : &identity;
    const struct host_knot *last = map->knots.count ? first + map->knots.count - 1 : first;
    const struct host_knot *knot = ticks >= last->ticks ? last : first;
    bool is_between = ticks >= first->ticks && ticks < last->ticks;

    if (is_between)
        knot = find_piece(map, ticks);
    if (out_error_ns && (is_between || first == last)) {
        *out_error_ns = knot->error_ns;
    } else if (out_error_ns) {
        double reach =
            fabs((double)(int64_t)(ticks - knot->ticks)) / (double)(last->ticks - first->ticks);
        *out_error_ns = (int64_t)fmin((double)knot->error_ns +
                                          reach * (double)(first->error_ns + last->error_ns),
                                      MAX_TIME_NS);
    }
    return along(knot, ticks);
}

int64_t host_map_ns(struct host_map *map, uint64_t ticks, int64_t *out_error_ns)
{
    if (map->last_piece + 1 >= map->knots.count)
        return look_up(map, ticks, out_error_ns);
    const struct host_knot *knot = &map->knots.items[map->last_piece];

    if (ticks < knot->ticks || ticks >= knot[1].ticks)
        return look_up(map, ticks, out_error_ns);
    if (out_error_ns)
        *out_error_ns = knot->error_ns;
    return along(knot, ticks);
}
