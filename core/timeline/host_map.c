#include "core/timeline/host_map.h"

#include <math.h>
#include <stdlib.h>

#define MAX_PIECE_NS INT64_C(10000000000)

static int64_t along(const struct host_knot *origin, const struct host_knot *a,
                     const struct host_knot *b, uint64_t ticks)
{
    double slope = a == b ? 1 : (double)(b->time_ns - a->time_ns) / (double)(b->ticks - a->ticks);
    double offset_ns = (double)(int64_t)(ticks - origin->ticks) * slope;

    if (!(fabs(offset_ns) < MAX_TIME_NS))
        return offset_ns < 0 ? -MAX_TIME_NS : MAX_TIME_NS;
    return time_within_range(origin->time_ns + (int64_t)(offset_ns + (offset_ns < 0 ? -0.5 : 0.5)));
}

bool host_map_add(struct host_map *map, const Klap__HostSample *sample)
{
    struct host_knot knot = {sample->host_ticks, sample->time_ns, sample->error_ns};
    struct host_knot *last = map->knots.count ? &map->knots.items[map->knots.count - 1] : NULL;

    if (knot.time_ns < 0 || knot.time_ns > MAX_TIME_NS || knot.error_ns < 0 ||
        knot.error_ns > MAX_PIECE_NS ||
        (last && (knot.ticks <= last->ticks || knot.time_ns <= last->time_ns)))
        return true;
    /* A sample that the line explains adds nothing, and a day has millions of them. */
    if (last && map->knots.count > 1 && knot.time_ns - last[-1].time_ns < MAX_PIECE_NS &&
        llabs(along(last - 1, last - 1, &knot, last->ticks) - last->time_ns) <= last->error_ns)
        map->knots.count--;
    return ARRAY_PUSH(&map->knots, knot);
}

static const struct host_knot *find_piece(struct host_map *map, uint64_t ticks)
{
    const struct host_knot *knots = map->knots.items;
    size_t low = map->last_piece, high = map->knots.count - 1;

    if (low < high && knots[low].ticks <= ticks && ticks <= knots[low + 1].ticks)
        return &knots[low];
    for (low = 0; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(knots[middle].ticks <= ticks ? &low : &high) = middle;
    }
    map->last_piece = low;
    return &knots[low];
}

int64_t host_map_ns(struct host_map *map, uint64_t ticks, int64_t *out_error_ns)
{
    static const struct host_knot identity;
    const struct host_knot *a = map->knots.count ? map->knots.items : &identity;
    const struct host_knot *b = map->knots.count ? a + map->knots.count - 1 : a;
    const struct host_knot *origin = ticks >= b->ticks ? b : a;
    double reach = 1;

    if (ticks > a->ticks && ticks < b->ticks) {
        origin = a = find_piece(map, ticks);
        b = a + 1;
    } else if (a != b) {
        reach += 2 * fabs((double)(int64_t)(ticks - origin->ticks)) / (double)(b->ticks - a->ticks);
    }
    if (out_error_ns)
        *out_error_ns = (int64_t)fmin(
            reach * (double)(a->error_ns > b->error_ns ? a->error_ns : b->error_ns), MAX_TIME_NS);
    return along(origin, a, b, ticks);
}
