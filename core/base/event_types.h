#ifndef KERNLAP_CORE_BASE_EVENT_TYPES_H
#define KERNLAP_CORE_BASE_EVENT_TYPES_H

#include <kernlap/kernlap.h>

enum { EVENT_TYPE_COUNT = KLAP_EVENT_TPU_TASK_INVOKE_ASYNC + 1 };

/* MediaPipe's spellings, by number, and then NULL. */
extern const char *const event_type_names[EVENT_TYPE_COUNT + 1];

#endif
