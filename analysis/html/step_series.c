#include "analysis/html/step_series.h"

#include <stdlib.h>

#include "analysis/base/amounts.h"
#include "analysis/base/groups.h"
#include "analysis/base/sketch.h"

struct tally {
    const char *model;
    int64_t pid;
    int64_t count;
    struct sketch later_latencies;
    struct step_series *series; /* NULL if it is left out. */
};

/* NULL for a step without a latency. */
static struct tally *tally_of(struct page *page, struct groups *tallies, struct table *steps,
                              const void *row)
{
    if (table_cell(steps, row, "latency_ns").kind == CELL_ABSENT)
        return NULL;

    struct tally *tally =
        groups_get(tallies, &(struct tally){.model = table_cell(steps, row, "model").text,
                                            .pid = table_cell(steps, row, "pid").integer});
    page_check(page, tally);
    return tally;
}

static void choose_series(struct groups *tallies, struct step_series_list *list)
{
    while (list->count < CHART_SERIES_LIMIT) {
        struct tally *longest = NULL;
        for (struct tally *tally = NULL; (tally = groups_next(tallies, tally));)
            if (!tally->series && (!longest || tally->count > longest->count))
                longest = tally;
        if (!longest)
            break;
        longest->series = &list->items[list->count++];
        longest->series->model = longest->model;
        longest->series->pid = longest->pid;
        longest->series->count = longest->count;
        longest->series->median_ns = sketch_percentile(&longest->later_latencies, 50);
    }
    list->left_out_count = groups_count(tallies) - list->count;
}

static void place_step(struct step_series *series, struct table *steps, const void *row)
{
    int64_t latency_ns = table_cell(steps, row, "latency_ns").integer;
    int64_t step = table_cell(steps, row, "step").integer;
    int64_t index = series->placed_count++;

    if (series->count == 1)
        series->median_ns = latency_ns;
    if (index <= 1 || llabs(latency_ns - series->median_ns) <
                          llabs(series->typical.latency_ns - series->median_ns)) {
        series->typical.step = step;
        series->typical.start_ns = table_cell(steps, row, "start_ns").integer;
        series->typical.end_ns = table_cell(steps, row, "end_ns").integer;
        series->typical.latency_ns = latency_ns;
        series->typical.is_inferred = table_cell(steps, row, "inferred").integer;
    }

    int64_t steps_per_bucket = (series->count + STEP_BUCKET_LIMIT - 1) / STEP_BUCKET_LIMIT;
    if (index % steps_per_bucket == 0)
        series->buckets[series->bucket_count++] =
            (struct step_bucket){.first_step = step, .min_ns = latency_ns};

    struct step_bucket *bucket = &series->buckets[series->bucket_count - 1];
    bucket->last_step = step;
    bucket->count++;
    bucket->min_ns = amount_min(bucket->min_ns, latency_ns);
    bucket->max_ns = amount_max(bucket->max_ns, latency_ns);
    bucket->sum_ns += (double)latency_ns;
}

struct step_series_list step_series_gather(struct page *page, struct table *steps)
{
    struct step_series_list list = {.items = calloc(CHART_SERIES_LIMIT, sizeof *list.items)};
    struct groups tallies = GROUPS_OF(struct tally, pid);
    struct tally *tally;

    if (!page_check(page, list.items))
        return list;
    for (const void *row = table_first(steps); row; row = table_next(steps))
        if ((tally = tally_of(page, &tallies, steps, row)) && tally->count++ > 0)
            page_check(page, sketch_add(&tally->later_latencies,
                                        table_cell(steps, row, "latency_ns").integer));
    choose_series(&tallies, &list);
    for (const void *row = table_first(steps); row && page->status == KLAP_OK;
         row = table_next(steps))
        if ((tally = tally_of(page, &tallies, steps, row)) && tally->series)
            place_step(tally->series, steps, row);
    if (page->status == KLAP_OK)
        page->status = table_status(steps, &page->error);
    for (tally = NULL; (tally = groups_next(&tallies, tally));)
        sketch_clear(&tally->later_latencies);
    groups_clear(&tallies);
    return list;
}

static json_t *latencies_of(struct page *page, const struct step_series *series)
{
    json_t *buckets = json_array();

    for (size_t i = 0; i < series->bucket_count; i++) {
        const struct step_bucket *bucket = &series->buckets[i];
        chart_append(page, buckets,
                     json_pack("{so so so so sf so}", "first", chart_amount(bucket->first_step),
                               "last", chart_amount(bucket->last_step), "count",
                               chart_amount(bucket->count), "min", chart_amount(bucket->min_ns),
                               "mean", round(bucket->sum_ns / (double)bucket->count), "max",
                               chart_amount(bucket->max_ns)));
    }
    return json_pack("{so so so}", "model", chart_text(series->model), "pid",
                     chart_amount(series->pid), "buckets", buckets);
}

void html_put_latency_chart(struct page *page, const struct step_series_list *list)
{
    if (list->count == 0)
        return;

    json_t *series = json_array();
    for (size_t i = 0; i < list->count; i++)
        chart_append(page, series, latencies_of(page, &list->items[i]));
    chart_put(page, "latency", "Latency per step",
              json_pack("{so sI}", "series", series, "leftOut", (json_int_t)list->left_out_count));
}
