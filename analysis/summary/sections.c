#include "analysis/summary/sections.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/base/amounts.h"
#include "analysis/render/text_table.h"
#include "analysis/render/units.h"
#include "analysis/summary/latencies.h"
#include "analysis/summary/trust.h"

enum { TOP_ROWS = 5 };

static void write_top(struct page *page, const char *title, const char *view_name,
                      struct table *table, const char *column_names)
{
    size_t count = table_row_count(table);

    if (count == 0)
        return;
    fputc('\n', page->out);
    if (count > TOP_ROWS)
        page_say(page, STYLE_HEADING, "%s: top %d of %s (--view %s)", title, TOP_ROWS,
                 readable_count((int64_t)count).text, view_name);
    else
        page_say(page, STYLE_HEADING, "%s (--view %s)", title, view_name);
    render_text_excerpt(page, table, column_names, TOP_ROWS);
}

/* Whether a column is needed to tell rows apart. */
static bool varies(struct table *table, const char *name)
{
    return table_varies(table, schema_column(table_schema(table), name, strlen(name)));
}

static void write_headline(struct page *page, const struct summary *summary)
{
    const struct timeline_process *process, *longest = NULL;
    size_t count = 0;

    for (; (process = trace_process_at(summary->trace, count)); count++)
        if (!longest || process->recorded_ns > longest->recorded_ns)
            longest = process;
    if (!longest)
        return;

    const char *program = longest->program ? longest->program : "A program";
    struct readable recorded = readable_duration(longest->recorded_ns);
    if (count == 1)
        page_say(page, STYLE_HEADING, "%s (pid %" PRId64 "), recorded for %s", program,
                 longest->pid, recorded.text);
    else
        page_say(page, STYLE_HEADING, "%s, recorded for %s, and %zu more %s (--view processes)",
                 program, recorded.text, count - 1, count == 2 ? "process" : "processes");
}

static void write_devices(struct page *page, struct table *devices)
{
    write_top(page, "Devices", "devices", devices,
              varies(devices, "pid") ? "pid,device,backend,tasks,busy_ns,busy_share"
                                     : "device,backend,tasks,busy_ns,busy_share");
}

static void write_steps(struct page *page, struct table *steps)
{
    struct table *latencies = NULL;

    if (page->status == KLAP_OK)
        page->status = latencies_compute(steps, &latencies, &page->error);
    if (page->status == KLAP_OK)
        write_top(page, "Step latency", "steps", latencies,
                  "model,steps,first_ns,p50_ns,p99_ns,max_ns");
    table_destroy(latencies);
}

static void write_kernels(struct page *page, struct table *kernels)
{
    write_top(page, "Kernels", "kernels", kernels,
              varies(kernels, "device") ? "name,device,count,total_ns,share,p50_ns,p99_ns"
                                        : "name,count,total_ns,share,p50_ns,p99_ns");
}

static void say_unattributed(struct page *page, struct table *nodes)
{
    int64_t tasks = 0, loose_tasks = 0;
    double loose_share = 0;
    bool has_times = false;

    for (const void *row = table_first(nodes); row; row = table_next(nodes)) {
        struct cell share = table_cell(nodes, row, "share");
        int64_t count = table_cell(nodes, row, "tasks").integer;
        tasks += count;
        has_times |= share.kind != CELL_ABSENT;
        if (table_cell(nodes, row, "node").text)
            continue;
        loose_tasks += count;
        loose_share += share.kind == CELL_ABSENT ? 0 : share.real;
    }
    if (tasks > 0)
        page_say(page, STYLE_PLAIN, "Unattributed (outside any node): %s of %s tasks%s%s%s.",
                 readable_count(loose_tasks).text, readable_count(tasks).text,
                 has_times ? ", " : "", has_times ? readable_share(loose_share).text : "",
                 has_times ? " of device time" : "");
}

static void write_nodes(struct page *page, struct table *nodes)
{
    write_top(page, "Nodes", "nodes", nodes,
              "model,node,calls,host_ns,wait_ns,tasks,device_ns,share");
    say_unattributed(page, nodes);
}

static void write_memory(struct page *page, struct table *memory)
{
    char columns[128];

    snprintf(columns, sizeof columns,
             "%smodel,%spool,allocations,peak_bytes,live_bytes,peak_reserved_bytes",
             varies(memory, "pid") ? "pid," : "", varies(memory, "device") ? "device," : "");
    write_top(page, "Device memory", "memory", memory, columns);
}

void summary_write_text(struct page *page, const struct summary *summary)
{
    struct table *const *tables = summary->tables;

    say_notices(page, tables[SUMMARY_NOTICES]);
    write_headline(page, summary);
    say_why_empty(page, summary);
    write_devices(page, tables[SUMMARY_DEVICES]);
    say_timing_quality(page, summary);
    write_steps(page, tables[SUMMARY_STEPS]);
    write_kernels(page, tables[SUMMARY_KERNELS]);
    write_nodes(page, tables[SUMMARY_NODES]);
    write_memory(page, tables[SUMMARY_MEMORY]);
    for (size_t i = 0; i < SUMMARY_PART_COUNT && page->status == KLAP_OK; i++)
        page->status = table_status(tables[i], &page->error);
}
