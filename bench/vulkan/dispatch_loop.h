/* What an inference loop does: record some dispatches, submit them and wait, again and again. */
#ifndef KERNLAP_BENCH_VULKAN_DISPATCH_LOOP_H
#define KERNLAP_BENCH_VULKAN_DISPATCH_LOOP_H

#include "tests/vulkan/harness.h"

enum { MAX_DISPATCHES_PER_SUBMIT = 1000 };

struct dispatch_loop {
    uint32_t dispatches_per_submit;
    uint32_t group_count; /* 0 leaves only the cost of the command itself. */
    VkQueryPool by_hand;  /* If not null, two timestamps are written and read for each dispatch. */
};

VkQueryPool timestamp_pool_create(const struct gpu *gpu);
void dispatch_loop_run(const struct gpu *gpu, const struct dispatch_loop *loop,
                       uint32_t submit_count);

#endif
