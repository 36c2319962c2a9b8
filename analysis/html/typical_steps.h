/* The spans and tasks of one typical step for each of a few models. */
#ifndef KERNLAP_ANALYSIS_HTML_TYPICAL_STEPS_H
#define KERNLAP_ANALYSIS_HTML_TYPICAL_STEPS_H

#include "analysis/html/step_series.h"
#include "core/timeline/timeline.h"

enum { TYPICAL_STEP_LIMIT = 4 };

struct typical_step {
    const struct step_series *series;
    json_t *spans, *tasks;
    int64_t left_out_count, untimed_count;
};

struct typical_steps {
    struct page *page;
    struct typical_step items[TYPICAL_STEP_LIMIT];
    size_t count;
};

/* `list` must outlive the result. */
struct typical_steps typical_steps_begin(struct page *page, const struct step_series_list *list);
void typical_steps_add_span(struct typical_steps *steps, const struct timeline_span *span);
void typical_steps_add_task(struct typical_steps *steps, const struct timeline_task *task);

/* Writes the chart, if there is a step, and frees what was gathered. */
void typical_steps_end(struct typical_steps *steps);

#endif
