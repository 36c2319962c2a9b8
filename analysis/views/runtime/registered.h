/* Looks up what a process registered through <kernlap/runtime.h>. */
#ifndef KERNLAP_ANALYSIS_VIEWS_RUNTIME_REGISTERED_H
#define KERNLAP_ANALYSIS_VIEWS_RUNTIME_REGISTERED_H

#include <kernlap/runtime.h>

#include "analysis/views/view.h"
#include "core/base/id_map.h"

#define RUNTIME_BODY(CASE) KLAP__RUNTIME_RECORD__BODY_##CASE

/* Returns the next description with that body, or NULL. Start with `*position` at 0. */
const Klap__RuntimeRecord *registered_next(const struct timeline_process *process,
                                           Klap__RuntimeRecord__BodyCase body, size_t *position);

const char *registered_model_name(const struct timeline_process *process,
                                  const Klap__RuntimeRecord *record);

/* NULL for 0. */
const char *registered_device_name(const struct timeline_process *process, uint32_t device);

/* The names, with semicolons between them, or NULL if there are none. */
const char *registered_name_list(struct view_run *run, const struct timeline_process *process,
                                 const uint32_t *names, size_t count);

/* The task's own record with that body, or NULL. */
const Klap__RuntimeRecord *task_runtime_record(const struct timeline_task *task,
                                               Klap__RuntimeRecord__BodyCase body);

/* ---- Indexes of the current process ---- */

/* A view that needs them begins its state with this, and has the next two as its callbacks. */
struct registered {
    struct id_map operators, models, api_types;
};

void registered_load(struct view_run *run, const struct timeline_process *process);
void registered_release(struct view_run *run);

/* Each is absent if it was not registered, or if loads of the model differ in it. */
struct registered_model {
    int64_t id;
    const char *device;
};

struct registered_model registered_model(const struct view_run *run, const char *model);

/* NULL if that name was not registered. */
const Klap__ApiType *registered_api_type(const struct view_run *run, const char *name);

struct registered_operator {
    const char *model, *name, *type, *core_type, *flags, *context_ids;
    int64_t block_count, mix_block_count;
    bool is_hf32;
};

/* NULL if there is none with that id. */
const struct registered_operator *registered_operator(const struct view_run *run, uint32_t id);

/* NULL if the task names none. */
const struct registered_operator *registered_operator_of(const struct view_run *run,
                                                         const struct timeline_task *task);

/* Whether a task is an operator's, or else computes, so that it can stand for one. */
bool task_is_operator(const struct timeline_task *task);

#endif
