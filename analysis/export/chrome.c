/* Writes a layout as Chrome's trace-event JSON. */
#include "analysis/export/export.h"
#include "analysis/export/layout.h"
#include "analysis/export/trace_events.h"

static void on_track(void *events, const struct track *track)
{
    trace_events_add_track(events, track);
}

static bool on_mark(void *events, const struct mark *mark)
{
    return trace_events_add_mark(events, mark);
}

static enum klap_status write_layout(struct layout *layout, FILE *out, struct klap_error *out_error)
{
    struct trace_events events = {.out = out, .base_ns = layout_earliest_ns(layout)};
    struct canvas canvas = {&events, on_track, on_mark, NULL};
    const struct drawn_process *process;
    enum klap_status status = KLAP_OK;

    trace_events_begin(&events, -1);
    for (size_t i = 0; status == KLAP_OK && (process = layout_process_at(layout, i)); i++) {
        trace_events_add_process(&events, process);
        status = layout_draw(layout, i, &canvas, out_error);
    }
    return trace_events_end(&events, status, out_error);
}

enum klap_status export_chrome(struct trace *trace, const struct export_output *output,
                               struct klap_error *out_error)
{
    struct layout *layout;
    FILE *out;
    enum klap_status status = output->open(output->user, NULL, &out, out_error);

    if (status != KLAP_OK)
        return status;
    status = layout_create(trace, &layout, out_error);
    if (status == KLAP_OK)
        status = write_layout(layout, out, out_error);
    layout_destroy(layout);
    return output->close(output->user, status, out_error);
}
