#include "analysis/base/sketch.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/base/amounts.h"

/* With 64 buckets to a doubling, the middle of a bucket is within 1/128 of all its values. */
enum { STEP_BITS = 6, STEPS = 1 << STEP_BITS };

static int bucket_of(int64_t value)
{
    int shift = value < STEPS ? 0 : 63 - __builtin_clzll((uint64_t)value) - STEP_BITS;

    return shift * STEPS + (int)(value >> shift);
}

static int64_t middle_of(int bucket)
{
    int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

    return ((int64_t)(bucket - shift * STEPS) << shift) + (INT64_C(1) << shift) / 2;
}

static bool widen_to(struct sketch *sketch, int64_t value)
{
    int64_t min = sketch->buckets ? amount_min(value, sketch->min) : value;
    int64_t max = sketch->buckets ? amount_max(value, sketch->max) : value;
    int first = bucket_of(min), count = bucket_of(max) - first + 1;
    if (!sketch->buckets || count != sketch->bucket_count) {
        int64_t *buckets = calloc((size_t)count, sizeof *buckets);
        if (!buckets)
            return false;
        if (sketch->buckets)
            memcpy(buckets + (sketch->first_bucket - first), sketch->buckets,
                   (size_t)sketch->bucket_count * sizeof *buckets);
        free(sketch->buckets);
        sketch->buckets = buckets;
        sketch->first_bucket = first;
        sketch->bucket_count = count;
    }
    sketch->min = min;
    sketch->max = max;
    return true;
}

bool sketch_add(struct sketch *sketch, int64_t value)
{
    if (value < 0)
        return true;
    if ((!sketch->buckets || value < sketch->min || value > sketch->max) &&
        !widen_to(sketch, value))
        return false;
    sketch->buckets[bucket_of(value) - sketch->first_bucket]++;
    sketch->count++;
    return true;
}

int64_t sketch_percentile(const struct sketch *sketch, double percent)
{
    double rank = percent * (double)sketch->count / 100;
    int64_t seen = 0;
    int bucket = 0;

    if (sketch->count == 0)
        return KLAP_NONE;
    if (rank <= 1)
        return sketch->min;
    if (rank > (double)(sketch->count - 1))
        return sketch->max;
    while ((double)(seen += sketch->buckets[bucket]) < rank)
        bucket++;
    int64_t middle = middle_of(sketch->first_bucket + bucket);
    return amount_min(amount_max(middle, sketch->min), sketch->max);
}

void sketch_clear(struct sketch *sketch)
{
    free(sketch->buckets);
    *sketch = (struct sketch){0};
}
