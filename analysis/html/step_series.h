/* The steps of each model in each process, condensed for the charts. */
#ifndef KERNLAP_ANALYSIS_HTML_STEP_SERIES_H
#define KERNLAP_ANALYSIS_HTML_STEP_SERIES_H

#include "analysis/html/chart.h"
#include "analysis/table/table.h"

enum { STEP_BUCKET_LIMIT = 300 };

/* Consecutive steps. */
struct step_bucket {
    int64_t first_step, last_step, count, min_ns, max_ns;
    double sum_ns;
};

struct step_series {
    const char *model;
    int64_t pid;
    int64_t count;     /* Of steps that have a latency. */
    int64_t median_ns; /* Without the first, unless it is alone. */
    struct {
        int64_t step, start_ns, end_ns, latency_ns;
        bool is_inferred;
    } typical; /* The step nearest to that median. */
    struct step_bucket buckets[STEP_BUCKET_LIMIT];
    size_t bucket_count;
    int64_t placed_count;
};

struct step_series_list {
    struct step_series *items; /* Those with the most steps. Free it. */
    size_t count, left_out_count;
};

/* `steps` is the view of that name. A failure goes to the page. */
struct step_series_list step_series_gather(struct page *page, struct table *steps);

void html_put_latency_chart(struct page *page, const struct step_series_list *list);

#endif
