#ifndef KERNLAP_ANALYSIS_EXPORT_MSPROF_TASKS_H
#define KERNLAP_ANALYSIS_EXPORT_MSPROF_TASKS_H

#include "analysis/views/view.h"

/* The rows of op_summary: one for each run of an operator. No report shows this view. */
extern const struct view msprof_tasks_view;

#endif
