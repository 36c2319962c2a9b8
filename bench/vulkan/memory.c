/* Resident memory in a recorded program, after each fifth of a million dispatches. The pages of the
 * trace buffer are left out: they are shared, and their number is fixed by `buffer_size`. */
#include "bench/support/recorded_run.h"
#include "bench/vulkan/dispatch_loop.h"

#include <stdlib.h>
#include <string.h>

enum { PARTS = 5, SUBMITS_PER_PART = 2000, DISPATCHES_PER_SUBMIT = 100 };

static long anonymous_kib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kib = -1;

    while (status && fgets(line, sizeof line, status))
        sscanf(line, "RssAnon: %ld", &kib);
    if (status)
        fclose(status);
    return kib;
}

static void dispatch_a_million(void)
{
    const struct dispatch_loop loop = {.dispatches_per_submit = DISPATCHES_PER_SUBMIT};
    struct gpu gpu;

    gpu_open(&gpu, NULL);
    for (int part = 1; part <= PARTS; part++) {
        dispatch_loop_run(&gpu, &loop, SUBMITS_PER_PART);
        printf("vulkan, resident memory after %d dispatches: %ld KiB\n",
               part * SUBMITS_PER_PART * DISPATCHES_PER_SUBMIT, anonymous_kib());
    }
    gpu_close(&gpu);
}

int main(int argc, char **argv)
{
    char line[256];

    if (argc > 1 && strcmp(argv[1], "child") == 0) {
        dispatch_a_million();
        return 0;
    }
    FILE *output = run_recorded("--backends vulkan --set on_full=wait", "child");
    while (fgets(line, sizeof line, output))
        fputs(line, stdout);
    run_finish(output);
    require_no_losses();
    return 0;
}
