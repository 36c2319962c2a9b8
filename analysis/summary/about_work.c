#include "analysis/base/amounts.h"
#include "analysis/summary/questions.h"

enum { TOP_KERNELS = 4 };

static const char *top_of(struct writer *writer, size_t shown, size_t count)
{
    return count > shown
               ? phrase(writer, "The top %zu of %s", shown, readable_count((int64_t)count).text)
               : "All kernels";
}

void answer_kernels(struct writer *writer)
{
    struct table *sizes = writer->summary->tables[SUMMARY_KERNEL_SIZES];

    if (table_row_count(sizes) == 0)
        return;
    say(writer, "%s by launch size and shape.",
        top_of(writer, TOP_KERNELS, table_row_count(sizes)));
    show_top(writer, sizes,
             column_varies(sizes, "device")
                 ? "name,device,global_size,shapes,count,total_ns,share,p50_ns"
                 : "name,global_size,shapes,count,total_ns,share,p50_ns",
             TOP_KERNELS);
}

void answer_nodes(struct writer *writer)
{
    struct table *nodes = writer->summary->tables[SUMMARY_NODES];
    int64_t tasks = 0, loose_tasks = 0;
    double loose_share = 0;
    bool has_times = false, has_nodes = false;

    FOR_EACH_ROW(at, nodes)
    {
        double share = real_in(at, "share");
        tasks += integer_in(at, "tasks");
        has_times |= isfinite(share);
        has_nodes |= text_in(at, "node") != NULL;
        if (text_in(at, "node"))
            continue;
        loose_tasks += integer_in(at, "tasks");
        loose_share += isfinite(share) ? share : 0;
    }
    if (has_nodes || table_row_count(nodes) > 1) {
        if (table_row_count(nodes) > MOST_NAMED)
            say(writer, "%s.", top_of(writer, MOST_NAMED, table_row_count(nodes)));
        show_top(writer, nodes, "model,node,calls,host_ns,wait_ns,tasks,device_ns,share",
                 MOST_NAMED);
    }
    if (tasks > 0)
        say(writer, "Unattributed: %s of %s%s.", readable_count(loose_tasks).text,
            counted(writer, tasks, "task"),
            has_times ? phrase(writer, ", %s of device time", readable_share(loose_share).text)
                      : "");
    if (tasks > 0 && !has_nodes)
        say(writer, "Annotate nodes, or record with call_sites=on.");
}

static const char *owner(struct writer *writer, struct cursor at)
{
    const char *node = text_in(at, "node");

    return node ? phrase(writer, "%s/%s", text_in(at, "model"), node) : text_in(at, "model");
}

/* The view starts with the largest allocation of the highest peak. */
static void say_peak(struct writer *writer, struct table *peak)
{
    struct cursor first = {peak, table_first(peak)};
    int64_t count = 0;

    if (!first.row)
        return;

    const char *model = text_in(first, "model"), *device = text_in(first, "device");
    const char *pool = text_in(first, "pool");
    const char *largest =
        phrase(writer, "%s from %s", BYTES_IN(first, "bytes"), owner(writer, first));
    int64_t pid = integer_in(first, "pid");
    FOR_EACH_ROW(at, peak)
    {
        if (integer_in(at, "pid") != pid || text_in(at, "model") != model ||
            text_in(at, "device") != device || text_in(at, "pool") != pool)
            break;
        count++;
    }
    say(writer, "At its peak, %s held %s, the largest %s.", model,
        counted(writer, count, "allocation"), largest);
}

static void say_leaks(struct writer *writer, struct table *leaks)
{
    int64_t allocations = 0, growing = 0;

    FOR_EACH_ROW(at, leaks)
    {
        allocations += integer_in(at, "allocations");
    }
    say(writer, "Never freed: %s.",
        allocations ? counted(writer, allocations, "allocation") : "nothing");
    FOR_EACH_ROW(at, leaks)
    {
        if (!integer_in(at, "growing") || ++growing > MOST_NAMED)
            break;
        say_warning(writer, "Likely leak: %s never freed %s in %s, made in %s.", owner(writer, at),
                    BYTES_IN(at, "bytes"),
                    counted(writer, integer_in(at, "allocations"), "allocation"),
                    counted(writer, integer_in(at, "steps"), "step"));
    }
}

void answer_memory(struct writer *writer)
{
    struct table *const *tables = writer->summary->tables;
    struct table *memory = tables[SUMMARY_MEMORY];

    if (table_row_count(memory) == 0)
        return;
    if (table_row_count(memory) > MOST_NAMED)
        say(writer, "%s.", top_of(writer, MOST_NAMED, table_row_count(memory)));
    say_peak(writer, tables[SUMMARY_PEAK]);
    say_leaks(writer, tables[SUMMARY_LEAKS]);
    show_top(writer, memory,
             phrase(writer, "%smodel,%spool,allocations,peak_bytes,live_bytes,peak_reserved_bytes",
                    column_varies(memory, "pid") ? "pid," : "",
                    column_varies(memory, "device") ? "device," : ""),
             MOST_NAMED);
}

/* Empty if nothing went that way. A `direction` of NULL stands for fills, maps and their like. */
static const char *traffic(struct writer *writer, struct table *transfers, const char *direction,
                           const char *words)
{
    int64_t bytes = 0, total_ns = 0;
    double timed_bytes = 0;

    FOR_EACH_ROW(at, transfers)
    {
        if (direction ? !has_text(at, "direction", direction) : text_in(at, "direction") != NULL)
            continue;
        bytes = amount_sum(bytes, integer_in(at, "bytes"));
        if (!isfinite(real_in(at, "bytes_per_second")))
            continue;
        total_ns = amount_sum(total_ns, integer_in(at, "total_ns"));
        timed_bytes += real_in(at, "bytes_per_second") * (double)integer_in(at, "total_ns") / 1e9;
    }
    if (bytes == 0)
        return "";
    return phrase(writer, "%s %s%s%s", readable_bytes(bytes).text, words, total_ns ? " at " : "",
                  total_ns ? readable_rate(timed_bytes * 1e9 / (double)total_ns).text : "");
}

static void say_longest_stall(struct writer *writer, struct table *waits)
{
    struct cursor at = {waits, table_first(waits)};

    if (!at.row)
        return;
    say(writer, "%s in %s stalled most: %s in %s, %s of it %s%s.", text_in(at, "call"),
        owner(writer, at), DURATION_IN(at, "total_ns"),
        counted(writer, integer_in(at, "calls"), "call"), DURATION_IN(at, "wait_ns"),
        text_in(at, "for_task") ? "for " : "",
        text_or(at, "for_task", "with no timed task running"));
}

void answer_transfers(struct writer *writer)
{
    static const char *const ways[][2] = {
        {"host_to_device", "to the device"},
        {"device_to_host", "to the host"},
        {"device_to_device", "on the device"},
        {"host_to_host", "on the host"},
        {NULL, "filled or mapped"},
    };
    struct table *const *tables = writer->summary->tables;
    const char *all = "";

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const char *way = traffic(writer, tables[SUMMARY_TRANSFERS], ways[i][0], ways[i][1]);
        all = phrase(writer, "%s%s%s", all, *all && *way ? ", " : "", way);
    }
    if (table_row_count(tables[SUMMARY_STATUSES]) > 0)
        say(writer, "%s.", *all ? all : "No task moved data");
    say_longest_stall(writer, tables[SUMMARY_WAITS]);
}
