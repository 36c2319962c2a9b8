#include "analysis/views/recording/family.h"

struct row {
    int64_t pid, rank, start_ns, end_ns, recorded_ns, realtime_offset_ns;
    const char *host, *program, *command_line, *ending, *default_model, *host_counter, *run_id;
};

static const struct column columns[] = {
    COLUMN(INTEGER, pid),          COLUMN(TEXT, host),         COLUMN(INTEGER, rank),
    COLUMN(TEXT, program),         COLUMN(TIME, start_ns),     DETAIL(TIME, end_ns),
    COLUMN(DURATION, recorded_ns), COLUMN(TEXT, ending),       DETAIL(TEXT, command_line),
    DETAIL(TEXT, default_model),   DETAIL(TEXT, host_counter), DETAIL(INTEGER, realtime_offset_ns),
    DETAIL(TEXT, run_id),
};

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    struct row row = {
        .pid = process->pid,
        .host = process->host,
        .rank = process->rank < 0 ? KLAP_NONE : process->rank,
        .program = process->program,
        .start_ns = process->start_ns,
        .end_ns = process->end_ns,
        .recorded_ns = process->recorded_ns,
        .ending = process_ending_name(process->ending),
        .command_line = process->command_line,
        .default_model = process->default_model,
        .host_counter = process->host_counter,
        .realtime_offset_ns = process->realtime_offset_ns,
        .run_id = process->run_id,
    };

    view_emit(run, &row);
}

const struct view processes_view = {
    .schema = SCHEMA("processes", ""),
    .purpose = "each recorded process, and how it ended",
    .on_process_end = on_process_end,
};
