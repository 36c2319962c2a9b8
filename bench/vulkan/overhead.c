/* What it costs to record, submit and wait for a dispatch. The floor is two timestamps for each,
 * written and read by hand. CPU time is given for the calling thread, and for the whole process,
 * which includes kernlap's thread and the driver's.
 *
 * Usage: vulkan_overhead [ROUNDS] */
#include "bench/support/recorded_run.h"
#include "bench/support/rounds.h"
#include "bench/vulkan/dispatch_loop.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ROUNDS = 7, WARM_UP_SUBMITS = 30 };
enum way { BARE, BY_HAND, KERNLAP, KERNLAP_SUBMITS, WAY_COUNT };
enum measure { THREAD_CPU, PROCESS_CPU, WALL, MEASURE_COUNT };

static const char *const way_names[] = {"bare", "by hand", "kernlap", "kernlap, submits only"};
static const char *const measure_names[] = {"thread CPU", "process CPU", "wall time"};
static const clockid_t clocks[] = {CLOCK_THREAD_CPUTIME_ID, CLOCK_PROCESS_CPUTIME_ID,
                                   CLOCK_MONOTONIC};

static const struct load {
    const char *name;
    uint32_t dispatches_per_submit, group_count, submit_count;
} loads[] = {
    {"100 dispatches a submit", 100, 1, 100},
    {"100 empty dispatches a submit", 100, 0, 200},
    {"1 dispatch a submit", 1, 1, 1000},
};

enum { LOAD_COUNT = sizeof loads / sizeof *loads };

/* The child: prints nanoseconds a dispatch for each load and measure. */
static void measure_loads(bool is_by_hand)
{
    struct gpu gpu;

    gpu_open(&gpu, NULL);
    VkQueryPool pool = is_by_hand ? timestamp_pool_create(&gpu) : VK_NULL_HANDLE;
    for (const struct load *load = loads; load < loads + LOAD_COUNT; load++) {
        const struct dispatch_loop loop = {load->dispatches_per_submit, load->group_count, pool};
        double start_ns[MEASURE_COUNT];

        dispatch_loop_run(&gpu, &loop, WARM_UP_SUBMITS);
        for (int i = 0; i < MEASURE_COUNT; i++)
            start_ns[i] = bench_clock_ns(clocks[i]);
        dispatch_loop_run(&gpu, &loop, load->submit_count);
        for (int i = 0; i < MEASURE_COUNT; i++)
            printf("%f\n", (bench_clock_ns(clocks[i]) - start_ns[i]) / load->submit_count /
                               load->dispatches_per_submit);
    }
    vkDestroyQueryPool(gpu.device, pool, NULL);
    gpu_close(&gpu);
}

static struct rounds results[LOAD_COUNT][MEASURE_COUNT][WAY_COUNT];

static void run_round(enum way way)
{
    FILE *output = way == BARE      ? run_alone("bare")
                   : way == BY_HAND ? run_alone("by-hand")
                   : way == KERNLAP
                       ? run_recorded("--backends vulkan", "bare")
                       : run_recorded("--backends vulkan --set vulkan_timing=submits", "bare");
    double cost_ns;

    for (int i = 0; i < LOAD_COUNT * MEASURE_COUNT && fscanf(output, "%lf", &cost_ns) == 1; i++)
        rounds_add(&results[i / MEASURE_COUNT][i % MEASURE_COUNT][way], cost_ns);
    run_finish(output);
    if (way >= KERNLAP)
        require_no_losses();
}

static void print_results(int load, enum measure measure)
{
    const struct rounds *ways = results[load][measure];
    char name[256];

    for (int way = 0; way < WAY_COUNT; way++) {
        snprintf(name, sizeof name, "vulkan, %s, %s, %s", loads[load].name, measure_names[measure],
                 way_names[way]);
        rounds_print(name, "ns", &ways[way]);
    }
    snprintf(name, sizeof name, "vulkan, %s, %s, kernlap over by hand", loads[load].name,
             measure_names[measure]);
    rounds_print_ratio(name, &ways[KERNLAP], &ways[BY_HAND]);
}

int main(int argc, char **argv)
{
    const char *argument = argc > 1 ? argv[1] : "";
    int round_count = argc > 1 ? atoi(argument) : DEFAULT_ROUNDS;

    if (strcmp(argument, "bare") == 0 || strcmp(argument, "by-hand") == 0) {
        measure_loads(strcmp(argument, "by-hand") == 0);
        return 0;
    }
    if (round_count < 1 || round_count > MAX_ROUNDS) {
        fprintf(stderr, "usage: vulkan_overhead [ROUNDS], with 1 to %d rounds\n", MAX_ROUNDS);
        return 2;
    }
    for (int round = 0; round < round_count; round++) {
        for (int i = 0; i < WAY_COUNT; i++)
            run_round((round + i) % WAY_COUNT);
    }
    for (int i = 0; i < LOAD_COUNT * MEASURE_COUNT; i++)
        print_results(i / MEASURE_COUNT, i % MEASURE_COUNT);
    return 0;
}
