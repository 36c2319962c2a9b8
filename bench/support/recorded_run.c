#include "bench/support/recorded_run.h"

#include <limits.h>
#include <stdlib.h>

#define KERNLAP "\"$(dirname \"$BENCH_SELF\")/../../bin/kernlap\""
#define TRACE "\"$BENCH_FOLDER/trace\""

void require(bool is_true, const char *what)
{
    if (!is_true) {
        fprintf(stderr, "benchmark: %s\n", what);
        exit(1);
    }
}

static void remove_folder(void)
{
    if (system("rm -rf -- \"$BENCH_FOLDER\"") != 0)
        fputs("benchmark: its temporary folder could not be removed\n", stderr);
}

/* Paths reach the shell in variables, so that they need no quoting. */
static void export_paths(void)
{
    static bool is_done;
    char self[PATH_MAX], folder[] = "/tmp/kernlap-bench-XXXXXX";

    if (is_done)
        return;
    require(realpath("/proc/self/exe", self) && mkdtemp(folder) && !setenv("BENCH_SELF", self, 1) &&
                !setenv("BENCH_FOLDER", folder, 1),
            "no temporary folder could be made");
    atexit(remove_folder);
    is_done = true;
}

static FILE *start(const char *command)
{
    export_paths();
    FILE *output = popen(command, "r");
    require(output, "no child could be started");
    return output;
}

FILE *run_alone(const char *arguments)
{
    char command[512];

    snprintf(command, sizeof command, "\"$BENCH_SELF\" %s", arguments);
    return start(command);
}

FILE *run_recorded(const char *flags, const char *arguments)
{
    char command[512];

    snprintf(command, sizeof command,
             KERNLAP
             " record --force -o " TRACE " %s -- \"$BENCH_SELF\" %s "
             "2>\"$BENCH_FOLDER/messages\" || { cat \"$BENCH_FOLDER/messages\" >&2; false; }",
             flags, arguments);
    return start(command);
}

FILE *run_report(const char *view)
{
    char command[512];

    snprintf(command, sizeof command, KERNLAP " report " TRACE " --format csv --view %s", view);
    return start(command);
}

void run_finish(FILE *output)
{
    while (fgetc(output) != EOF)
        continue;
    require(pclose(output) == 0, "a child failed");
}

void require_no_losses(void)
{
    FILE *losses = run_report("losses");
    char header[1024], row[1024];

    require(fgets(header, sizeof header, losses), "the trace cannot be read");
    require(!fgets(row, sizeof row, losses), "the recording lost records");
    run_finish(losses);
}
