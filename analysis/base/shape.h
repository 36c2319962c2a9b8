/* Shapes and work sizes as pooled text. These return false when out of memory. */
#ifndef KERNLAP_ANALYSIS_BASE_SHAPE_H
#define KERNLAP_ANALYSIS_BASE_SHAPE_H

#include "core/base/string_pool.h"
#include "core/timeline/items.h"

/* A JSON array, such as [1,3,224,224]. A dynamic dimension is -1. */
bool shape_of_tensor(struct string_pool *pool, const Klap__Tensor *tensor, const char **out_text);

/* The same for a task's global or local size. NULL if it has none. */
bool shape_of_work(struct string_pool *pool, const uint64_t size[3], const char **out_text);

/* All of a task's tensors, as in "float32[8,64] int8[64]". NULL if it has none. */
bool shapes_of_task(struct string_pool *pool, const struct timeline_task *task,
                    const char **out_text);

#endif
