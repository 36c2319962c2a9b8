/* Percentiles within 1%, in memory that does not grow with the number of values. */
#ifndef KERNLAP_ANALYSIS_BASE_SKETCH_H
#define KERNLAP_ANALYSIS_BASE_SKETCH_H

#include <kernlap/kernlap.h>

/* Zeroed is empty. `min` and `max` are exact. */
struct sketch {
    int64_t count, min, max;
    int64_t *buckets;
    int first_bucket, bucket_count;
};

/* False when out of memory. An absent or negative value is ignored. */
bool sketch_add(struct sketch *sketch, int64_t value);

/* The least value that `percent` of the values do not exceed: 0 gives the minimum, and 100 the
 * maximum. KLAP_NONE if there are no values. */
int64_t sketch_percentile(const struct sketch *sketch, double percent);

void sketch_clear(struct sketch *sketch);

#endif
