/* Dispatches with 1 and 4 units of work should be reported with times of about 1 to 4. */
#include "bench/support/recorded_run.h"
#include "bench/support/rounds.h"
#include "tests/vulkan/harness.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 31, UNIT = 1000, GROUPS = 256, MAX_LINE_BYTES = 4096 };

/* The child. Its first pair warms the driver up. */
static void dispatch_pairs(void)
{
    struct gpu gpu;

    gpu_open(&gpu, NULL);
    commands_begin(gpu.commands, 0);
    for (uint32_t units = 1; units <= 4; units *= 4) {
        commands_bind_work(&gpu, gpu.commands, units * UNIT);
        commands_barrier(gpu.commands);
        vkCmdDispatch(gpu.commands, GROUPS, 1, 1);
    }
    MUST(vkEndCommandBuffer(gpu.commands));
    for (int i = 0; i <= ROUNDS; i++)
        MUST(gpu_run(&gpu, 1, &gpu.commands));
    gpu_close(&gpu);
}

/* Returns the start of the CSV field after the one at `field`, or the end of the line. */
static const char *next_field(const char *field)
{
    for (bool is_quoted = false; *field; field++) {
        is_quoted ^= *field == '"';
        if (*field == ',' && !is_quoted)
            return field + 1;
    }
    return field;
}

static double duration_ns_in(const char *header, const char *row)
{
    const char wanted[] = "duration_ns,";

    for (; *header && strncmp(header, wanted, strlen(wanted)) != 0; header = next_field(header))
        row = next_field(row);
    return atof(row);
}

static void measure(const char *name, const char *flags)
{
    struct rounds sizes[2] = {0};
    char header[MAX_LINE_BYTES], row[MAX_LINE_BYTES];

    run_finish(run_recorded(flags, "child"));
    FILE *tasks = run_report("tasks");
    require(fgets(header, sizeof header, tasks), "the trace cannot be read");
    for (int i = 0; fgets(row, sizeof row, tasks); i++) {
        double duration_ns = duration_ns_in(header, row);

        require(duration_ns > 0, "a dispatch has no time");
        if (i >= 2)
            rounds_add(&sizes[i % 2], duration_ns);
    }
    run_finish(tasks);
    require(sizes[1].count == ROUNDS, "dispatches are missing from the trace");
    rounds_print_ratio(name, &sizes[1], &sizes[0]);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "child") == 0) {
        dispatch_pairs();
        return 0;
    }
    measure("vulkan, 4 units of work over 1", "--backends vulkan");
    measure("vulkan, 4 units of work over 1, serialized",
            "--backends vulkan --set vulkan_serialize=on");
    return 0;
}
