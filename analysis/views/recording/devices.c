#include "analysis/views/recording/family.h"

struct row {
    const struct timeline_device *source;
    const char *device, *backend, *vendor, *driver, *calibration;
    int64_t pid, tasks, timed, busy_ns, memory_bytes;
    double busy_share, resolution_ns;
    struct busy_time busy;
    bool is_cpu, is_simulated;
};

static const struct column columns[] = {
    COLUMN(INTEGER, pid),        COLUMN(TEXT, device),        COLUMN(TEXT, backend),
    COLUMN(COUNT, tasks),        COLUMN(DURATION, busy_ns),   COLUMN(SHARE, busy_share),
    DETAIL(COUNT, timed),        DETAIL(FLAG, is_cpu),        DETAIL(FLAG, is_simulated),
    DETAIL(BYTES, memory_bytes), DETAIL(REAL, resolution_ns), DETAIL(TEXT, vendor),
    DETAIL(TEXT, driver),        DETAIL(TEXT, calibration),
};

static struct row *row_of(struct view_run *run, const struct timeline_device *device)
{
    struct row *row = groups_recall(&run->row_groups, &device);

    return row ? row : view_group(run, &(struct row){.source = device});
}

static void on_process_begin(struct view_run *run, const struct timeline_process *process)
{
    const struct timeline_device *device;

    for (size_t i = 0; (device = timeline_device_at(process->timeline, i)); i++)
        if (filter_takes_device(run->filter, device->name))
            row_of(run, device);
}

static void on_task(struct view_run *run, const struct timeline_task *task)
{
    struct row *row = row_of(run, task->queue->device);

    if (!row)
        return;
    row->tasks++;
    row->timed += task->status == TASK_OK;
}

static void on_slice(struct view_run *run, const struct slice *slice)
{
    struct row *row = row_of(run, slice->origin->queue->device);

    if (row)
        busy_time_add(&row->busy, slice);
}

static void finish_row(struct view_run *run, void *group)
{
    struct row *row = group;
    const struct timeline_device *device = row->source;

    (void)run;
    row->pid = device->process->pid;
    row->device = device->name;
    row->backend = device->backend;
    row->vendor = device->vendor;
    row->driver = device->driver;
    row->calibration = device->calibration;
    row->is_cpu = device->is_cpu;
    row->is_simulated = device->is_simulated;
    row->memory_bytes =
        device->memory_bytes ? amount_from_unsigned(device->memory_bytes) : KLAP_NONE;
    row->resolution_ns = device->resolution_ns > 0 ? device->resolution_ns : NAN;
    row->busy_ns = busy_time_ns(&row->busy, row->tasks);
    row->busy_share = amount_share(row->busy_ns, device->process->recorded_ns);
}

const struct view devices_view = {
    .schema = SCHEMA("devices", "-busy_ns,-tasks"),
    .purpose = "each device that a process used, and how busy it was",
    .row_groups = GROUPS_OF(struct row, source),
    .on_process_begin = on_process_begin,
    .on_task = on_task,
    .on_slice = on_slice,
    .finish_row = finish_row,
};
