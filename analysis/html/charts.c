#include "analysis/html/charts.h"

#include <stdlib.h>

#include "analysis/html/memory_chart.h"
#include "analysis/html/typical_steps.h"

struct charts {
    struct typical_steps typical;
    struct memory_chart memory;
};

static void on_span(void *user, const struct timeline_span *span)
{
    typical_steps_add_span(&((struct charts *)user)->typical, span);
}

static void on_task(void *user, const struct timeline_task *task)
{
    typical_steps_add_task(&((struct charts *)user)->typical, task);
}

static void on_memory(void *user, const struct timeline_memory_change *change)
{
    memory_chart_add(&((struct charts *)user)->memory, change);
}

void html_put_charts(struct page *page, struct trace *trace, struct table *steps)
{
    struct step_series_list series = step_series_gather(page, steps);
    struct charts charts = {typical_steps_begin(page, &series), memory_chart_begin(page, trace)};
    struct timeline_consumer consumer = {.user = &charts,
                                         .on_span = series.count ? on_span : NULL,
                                         .on_task = series.count ? on_task : NULL,
                                         .on_memory = on_memory};

    if (page->status == KLAP_OK) {
        enum klap_status status = trace_play(trace, &consumer, &page->error);
        page->status = status == KLAP_OK ? page->status : status;
    }
    typical_steps_end(&charts.typical);
    fputs("<div class=\"pair\">", page->out);
    html_put_latency_chart(page, &series);
    memory_chart_end(&charts.memory);
    fputs("</div>\n", page->out);
    free(series.items);
}
