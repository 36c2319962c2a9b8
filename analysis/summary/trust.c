#include "analysis/summary/trust.h"

#include <string.h>

#include "analysis/base/amounts.h"
#include "analysis/base/groups.h"
#include "analysis/render/units.h"

enum { REASON_LIMIT = 5 };

static bool has_text(const struct table *table, const void *row, const char *column,
                     const char *text)
{
    const char *actual = table_cell(table, row, column).text;

    return actual && strcmp(actual, text) == 0;
}

static const char *text_or(const struct table *table, const void *row, const char *column,
                           const char *fallback)
{
    const char *text = table_cell(table, row, column).text;

    return text ? text : fallback;
}

void say_what_is_missing(struct page *page, struct table *notices, const char *prefix)
{
    for (const void *row = table_first(notices); row; row = table_next(notices))
        if (!has_text(notices, row, "kind", "notice") && !has_text(notices, row, "kind", "backend"))
            page_say(page, STYLE_WARNING, "%s%s", prefix, table_cell(notices, row, "text").text);
}

void say_notices(struct page *page, struct table *notices)
{
    for (const void *row = table_first(notices); row; row = table_next(notices))
        page_say(page, STYLE_WARNING, "%s", table_cell(notices, row, "text").text);
}

static const char *cause_of_no_work(const struct summary *summary)
{
    const struct timeline_process *process;
    const struct timeline_backend *backend;
    bool has_recorded = false, has_backend = false;

    for (size_t i = 0; (process = trace_process_at(summary->trace, i)); i++) {
        has_recorded |= process->recorded_ns > 0;
        for (size_t k = 0; (backend = timeline_backend_at(process->timeline, k)); k++)
            has_backend |= !backend->failure;
    }
    if (!has_recorded)
        return "recording never began. The program may have ended before the `delay` was over, or "
               "stayed paused";
    if (table_row_count(summary->tables[SUMMARY_DEVICES]) > 0)
        return "the program opened a device, but launched nothing while it was being recorded. "
               "Check the `delay`, `duration`, `models` and `tasks` settings";
    if (!has_backend)
        return "no backend was running. Choose some with --backends; `kernlap devices` lists them";
    return "no backend saw a device. The program may have run on the CPU, or have used an API "
           "whose backend was not on; `kernlap devices` lists what can be recorded here";
}

void say_why_empty(struct page *page, const struct summary *summary)
{
    if (!trace_process_at(summary->trace, 0))
        page_say(page, STYLE_WARNING,
                 "The trace is empty: no process loaded kernlap. The program may have used no "
                 "device API whose backend was on, have bypassed the API's loader, or have cleared "
                 "its environment. `kernlap devices` lists what can be recorded here.");
    else if (table_row_count(summary->tables[SUMMARY_STATUSES]) == 0)
        page_say(page, STYLE_WARNING, "No device work was recorded: %s.",
                 cause_of_no_work(summary));
}

static void say_what_devices_are(struct page *page, struct table *devices)
{
    struct named_device {
        const char *name;
        bool was_named;
    };
    struct groups named = GROUPS_OF(struct named_device, name);

    for (const void *row = table_first(devices); row; row = table_next(devices)) {
        const char *name = table_cell(devices, row, "device").text;
        struct named_device *device = groups_get(&named, &(struct named_device){name, false});
        if (!page_check(page, device) || device->was_named)
            continue;
        device->was_named = true;
        if (table_cell(devices, row, "is_simulated").integer)
            page_say(page, STYLE_PLAIN, "%s is simulated: its times say nothing about hardware.",
                     name);
        else if (table_cell(devices, row, "is_cpu").integer)
            page_say(page, STYLE_PLAIN, "%s is the host's CPU, not an accelerator.", name);
    }
    groups_clear(&named);
}

static const char *meaning_of_status(const struct table *statuses, const void *row)
{
    if (has_text(statuses, row, "status", "pending"))
        return "never seen to finish";
    if (has_text(statuses, row, "status", "lost"))
        return "the completion may have been dropped";
    return "the backend gave no reason";
}

static void say_why_untimed(struct page *page, struct table *statuses)
{
    size_t reasons = 0;

    for (const void *row = table_first(statuses); row; row = table_next(statuses)) {
        bool is_timed = has_text(statuses, row, "status", "ok");
        int64_t tasks = table_cell(statuses, row, "tasks").integer;
        if ((is_timed && !table_cell(statuses, row, "note").text) || ++reasons > REASON_LIMIT)
            continue;
        page_say(page, STYLE_WARNING, "%s %s %s on %s: %s", readable_count(tasks).text,
                 is_timed ? "timed" : table_cell(statuses, row, "status").text,
                 tasks == 1 ? "task" : "tasks", table_cell(statuses, row, "device").text,
                 text_or(statuses, row, "note", meaning_of_status(statuses, row)));
    }
    if (reasons > REASON_LIMIT)
        page_say(page, STYLE_WARNING, "--view statuses has %zu more such reasons.",
                 reasons - REASON_LIMIT);
}

static void say_clock_trouble(struct page *page, struct table *clocks)
{
    size_t troubled = 0;

    /* A clock without samples timed nothing, and the reasons of its tasks say more. */
    for (const void *row = table_first(clocks); row; row = table_next(clocks))
        if (!has_text(clocks, row, "status", "ok") &&
            table_cell(clocks, row, "samples").integer > 0 && ++troubled <= REASON_LIMIT)
            page_say(page, STYLE_WARNING, "The clock of %s: %s",
                     text_or(clocks, row, "device", "a device"),
                     text_or(clocks, row, "detail", table_cell(clocks, row, "status").text));
    if (troubled > REASON_LIMIT)
        page_say(page, STYLE_WARNING, "--view clocks has %zu more such clocks.",
                 troubled - REASON_LIMIT);
}

static void say_error_bounds(struct page *page, struct table *statuses)
{
    int64_t max_error_ns = KLAP_NONE, unbounded = 0, bounded = 0;
    double total_error_ns = 0;

    for (const void *row = table_first(statuses); row; row = table_next(statuses)) {
        int64_t mean_error_ns = table_cell(statuses, row, "mean_error_ns").integer;
        int64_t without_bound = table_cell(statuses, row, "unbounded").integer;
        int64_t with_bound = table_cell(statuses, row, "tasks").integer - without_bound;
        unbounded += without_bound;
        if (mean_error_ns == KLAP_NONE)
            continue;
        bounded += with_bound;
        total_error_ns += (double)mean_error_ns * (double)with_bound;
        max_error_ns = amount_max(max_error_ns, table_cell(statuses, row, "max_error_ns").integer);
    }
    if (bounded > 0) {
        double mean_ns = total_error_ns / (double)bounded;
        page_say(page, STYLE_PLAIN, "Device times are within %s on average, and %s at worst.",
                 readable_duration(mean_ns < (double)max_error_ns ? (int64_t)mean_ns : max_error_ns)
                     .text,
                 readable_duration(max_error_ns).text);
    }
    if (unbounded > 0)
        page_say(page, STYLE_WARNING, "The times of %s %s have no error bound (--view clocks).",
                 readable_count(unbounded).text, unbounded == 1 ? "task" : "tasks");
}

void say_timing_quality(struct page *page, const struct summary *summary)
{
    say_what_devices_are(page, summary->tables[SUMMARY_DEVICES]);
    say_why_untimed(page, summary->tables[SUMMARY_STATUSES]);
    say_clock_trouble(page, summary->tables[SUMMARY_CLOCKS]);
    say_error_bounds(page, summary->tables[SUMMARY_STATUSES]);
}
