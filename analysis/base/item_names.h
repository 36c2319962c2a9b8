/* How every report and export spells the enumerations of the timeline. The text is static. */
#ifndef KERNLAP_ANALYSIS_BASE_ITEM_NAMES_H
#define KERNLAP_ANALYSIS_BASE_ITEM_NAMES_H

#include "core/timeline/items.h"

/* These give NULL for a number that this version does not know, and for KLAP_NO_DIRECTION. */
const char *event_type_name(enum klap_event_type type);
const char *task_kind_name(enum klap_task_kind kind);
const char *task_status_name(enum task_status status);
const char *direction_name(enum klap_direction direction);
const char *span_kind_name(enum klap_span_kind kind); /* A wait is "api". */
const char *span_status_name(enum span_status status);
const char *tensor_role_name(enum klap_tensor_role role);
const char *process_ending_name(enum process_ending ending);

#endif
