#include "bench/vulkan/dispatch_loop.h"

VkQueryPool timestamp_pool_create(const struct gpu *gpu)
{
    const VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2 * MAX_DISPATCHES_PER_SUBMIT,
    };
    VkQueryPool pool;

    MUST(vkCreateQueryPool(gpu->device, &info, NULL, &pool));
    return pool;
}

static void record(const struct gpu *gpu, const struct dispatch_loop *loop)
{
    VkCommandBuffer commands = gpu->commands;

    commands_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    commands_bind_work(gpu, commands, 1);
    if (loop->by_hand)
        vkCmdResetQueryPool(commands, loop->by_hand, 0, 2 * loop->dispatches_per_submit);
    for (uint32_t i = 0; i < loop->dispatches_per_submit; i++) {
        if (loop->by_hand)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, loop->by_hand, 2 * i);
        vkCmdDispatch(commands, loop->group_count, 1, 1);
        if (loop->by_hand)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, loop->by_hand,
                                2 * i + 1);
    }
    MUST(vkEndCommandBuffer(commands));
}

void dispatch_loop_run(const struct gpu *gpu, const struct dispatch_loop *loop,
                       uint32_t submit_count)
{
    uint64_t ticks[2 * MAX_DISPATCHES_PER_SUBMIT];

    for (uint32_t i = 0; i < submit_count; i++) {
        record(gpu, loop);
        MUST(gpu_run(gpu, 1, &gpu->commands));
        if (loop->by_hand)
            MUST(vkGetQueryPoolResults(
                gpu->device, loop->by_hand, 0, 2 * loop->dispatches_per_submit, sizeof ticks, ticks,
                sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    }
}
