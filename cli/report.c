#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/html/html.h"
#include "analysis/render/data.h"
#include "analysis/render/text_table.h"
#include "analysis/summary/sections.h"
#include "analysis/summary/trust.h"
#include "analysis/views/compute.h"
#include "analysis/views/recording/family.h"
#include "analysis/views/registry.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output_file.h"

#define SUMMARY_NAME "summary"

enum { CONTINUE = -1 };

struct format {
    const char *name;
    bool has_prose; /* Warnings go into the output, not to stderr. */
    void (*write_table)(struct page *page, struct table *table);
    void (*write_summary)(struct page *page, const struct summary *summary); /* Or NULL. */
};

struct request {
    const struct view *view; /* NULL: the summary. */
    const struct format *format;
    const char *output_path;
};

static void write_csv(struct page *page, struct table *table)
{
    page->status = render_csv(page->out, table, &page->error);
}

static void write_json(struct page *page, struct table *table)
{
    page->status = render_json(page->out, table, &page->error);
}

static void write_json_summary(struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < SUMMARY_PART_COUNT && page->status == KLAP_OK; i++) {
        fprintf(page->out, "%c\"%s\":", i ? ',' : '{', table_schema(summary->tables[i])->name);
        write_json(page, summary->tables[i]);
    }
    fputs("}\n", page->out);
}

static const struct format formats[] = {
    {"text", true, render_text, summary_write_text},
    {"csv", false, write_csv, NULL},
    {"json", false, write_json, write_json_summary},
    {"html", false, html_write_table, html_write_summary},
};

static void print_help(void)
{
    const struct view_family *family;

    fputs("Usage: kernlap report TRACE... [--view NAME] [--format FORMAT] [-o FILE]\n"
          "Summarises a trace on one screen, or prints one view of it as a table.\n\n"
          "  --view NAME        one of the views below (default: " SUMMARY_NAME ")\n"
          "  --format FORMAT    text (the default), csv or json\n"
          "  -o, --output FILE  write to FILE, not to standard output\n",
          stdout);
    for (size_t i = 0; (family = view_family_at(i)); i++) {
        printf("\n%s:\n", family->title);
        for (const struct view *const *view = family->views; *view; view++)
            printf("  %-13s %s\n", (*view)->schema.name, (*view)->purpose);
    }
    fputs("\nExamples:\n"
          "  kernlap report run\n"
          "  kernlap report run --view kernels\n"
          "  kernlap report run --view tasks --format csv -o tasks.csv\n"
          "  kernlap report run --view allocations --format json | jq 'map(select(.live))'\n",
          stdout);
}

static void append_name(char *list, size_t size, const char *name)
{
    size_t used = strlen(list);

    snprintf(list + used, size - used, "%s%s", used ? ", " : "", name);
}

static int choose_view(const char *name, struct request *request)
{
    char names[2048] = SUMMARY_NAME;

    request->view = view_find(name);
    if (request->view || strcmp(name, SUMMARY_NAME) == 0)
        return CONTINUE;
    for (size_t i = 0; view_at(i); i++)
        append_name(names, sizeof names, view_at(i)->schema.name);
    return cli_usage_error("report", "unknown view \"%s\"; the views are %s", name, names);
}

static int choose_format(const char *name, struct request *request)
{
    char names[128] = "";

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        request->format = &formats[i];
        if (strcmp(name, formats[i].name) == 0)
            return CONTINUE;
        append_name(names, sizeof names, formats[i].name);
    }
    return cli_usage_error("report", "unknown format \"%s\"; the formats are %s", name, names);
}

/* Returns CONTINUE or the exit status. */
static int parse_options(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"view", required_argument, NULL, 'v'},
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        int outcome = CONTINUE;
        switch (option) {
        case 'v':
            outcome = choose_view(optarg, request);
            break;
        case 'f':
            outcome = choose_format(optarg, request);
            break;
        case 'o':
            request->output_path = optarg;
            break;
        case 'h':
            print_help();
            return EXIT_SUCCESS;
        default:
            return cli_option_error(option, argv);
        }
        if (outcome != CONTINUE)
            return outcome;
    }
    if (optind == argc)
        return cli_usage_error("report", "name the trace to report on");
    if (!request->view && !request->format->write_summary)
        return cli_usage_error("report", "%s holds a single table: choose one with --view",
                               request->format->name);
    return CONTINUE;
}

static void warn(struct page *page, const struct format *format, struct table *notices)
{
    struct page messages = {.out = stderr, .width = SIZE_MAX};

    if (format->has_prose)
        say_what_is_missing(page, notices, "");
    else
        say_what_is_missing(&messages, notices, "kernlap: ");
}

static void write_view(struct page *page, struct trace *trace, const struct request *request)
{
    const struct view *views[] = {request->view, &notices_view};
    struct table *tables[COUNT_OF(views)];

    page->status = views_compute(trace, views, COUNT_OF(views), tables, &page->error);
    if (page->status != KLAP_OK)
        return;
    if (request->view != &losses_view && request->view != &notices_view)
        warn(page, request->format, tables[1]);
    request->format->write_table(page, tables[0]);
    table_destroy(tables[0]);
    table_destroy(tables[1]);
}

static void write_summary(struct page *page, struct trace *trace, const struct format *format)
{
    struct summary summary;

    page->status = summary_compute(trace, &summary, &page->error);
    if (page->status == KLAP_OK) {
        if (!format->has_prose)
            warn(page, format, summary.tables[SUMMARY_NOTICES]);
        format->write_summary(page, &summary);
    }
    summary_clear(&summary);
}

static enum klap_status write_report(struct trace *trace, const struct request *request,
                                     struct klap_error *out_error)
{
    const struct timeline_process *process;
    int64_t origin_ns = KLAP_NONE;
    struct output_file file;
    enum klap_status status = output_file_open(request->output_path, &file, out_error);

    if (status != KLAP_OK)
        return status;
    for (size_t i = 0; (process = trace_process_at(trace, i)); i++)
        origin_ns = amount_min(origin_ns, process->start_ns);

    struct page page = page_for(file.stream, origin_ns);
    if (request->view)
        write_view(&page, trace, request);
    else
        write_summary(&page, trace, request->format);
    return output_file_close(&file, page_status(&page, out_error), out_error);
}

int command_report(int argc, char **argv)
{
    struct request request = {.format = &formats[0]};
    struct klap_error error;
    struct trace *trace;
    int outcome = parse_options(argc, argv, &request);

    if (outcome != CONTINUE)
        return outcome;
    if (trace_open((const char *const *)argv + optind, (size_t)(argc - optind), &trace, &error) !=
        KLAP_OK)
        return cli_fail("%s", error.message);

    enum klap_status status = write_report(trace, &request, &error);
    trace_close(trace);
    return status == KLAP_OK ? EXIT_SUCCESS : cli_fail("%s", error.message);
}
