#include "analysis/views/runtime/registered.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_body(const Klap__Record *record, Klap__RuntimeRecord__BodyCase body)
{
    return record->body_case == KLAP__RECORD__BODY_RUNTIME && record->runtime->body_case == body;
}

const Klap__RuntimeRecord *registered_next(const struct timeline_process *process,
                                           Klap__RuntimeRecord__BodyCase body, size_t *position)
{
    const Klap__Record *record;

    while ((record = timeline_description_at(process->timeline, (*position)++)))
        if (has_body(record, body))
            return record->runtime;
    return NULL;
}

const Klap__RuntimeRecord *task_runtime_record(const struct timeline_task *task,
                                               Klap__RuntimeRecord__BodyCase body)
{
    for (size_t i = 0; i < task->record_count; i++)
        if (has_body(task->records[i], body))
            return task->records[i]->runtime;
    return NULL;
}

const char *registered_model_name(const struct timeline_process *process,
                                  const Klap__RuntimeRecord *record)
{
    return record->model ? timeline_name(process->timeline, record->model) : process->default_model;
}

const char *registered_device_name(const struct timeline_process *process, uint32_t device)
{
    return device ? timeline_device(process->timeline, device)->name : NULL;
}

/* The items are names if there is a timeline, and else a JSON array's numbers. */
static const char *list_text(struct view_run *run, const struct timeline *timeline,
                             const uint32_t *items, size_t count)
{
    char *text = NULL;
    size_t length;
    FILE *out = count ? open_memstream(&text, &length) : NULL;

    for (size_t i = 0; out && i < count; i++) {
        if (timeline)
            fprintf(out, "%s%s", i ? ";" : "", items[i] ? timeline_name(timeline, items[i]) : "");
        else
            fprintf(out, "%c%" PRIu32 "%s", i ? ',' : '[', items[i], i + 1 < count ? "" : "]");
    }
    const char *pooled = out && fclose(out) == 0 ? string_pool_add(run->strings, text) : NULL;
    free(text);
    view_check(run, pooled || !count);
    return pooled;
}

const char *registered_name_list(struct view_run *run, const struct timeline_process *process,
                                 const uint32_t *names, size_t count)
{
    return list_text(run, process->timeline, names, count);
}

static void add_operator(struct view_run *run, const struct timeline_process *process,
                         const Klap__RuntimeRecord *record)
{
    struct registered *registered = run->state;
    const Klap__Operator *message = record->op;
    struct registered_operator *op = id_map_obtain(&registered->operators, record->id, sizeof *op);

    if (!view_check(run, op))
        return;
    *op = (struct registered_operator){
        .model = registered_model_name(process, record),
        .name = timeline_name(process->timeline, message->name),
        .type = timeline_name(process->timeline, message->type),
        .core_type = timeline_name(process->timeline, message->core_type),
        .flags = registered_name_list(run, process, message->flags, message->n_flags),
        .context_ids = list_text(run, NULL, message->context_ids, message->n_context_ids),
        .block_count = message->block_count ? (int64_t)message->block_count : KLAP_NONE,
        .mix_block_count = message->mix_block_count,
    };
    for (size_t i = 0; i < message->n_flags; i++) {
        const char *flag = timeline_name(process->timeline, message->flags[i]);
        op->is_hf32 |= flag && strcmp(flag, KLAP_FLAG_HF32) == 0;
    }
}

static void add_graph(struct view_run *run, const struct timeline_process *process,
                      const Klap__RuntimeRecord *record)
{
    struct registered *registered = run->state;
    uintptr_t name = (uintptr_t)registered_model_name(process, record);
    const char *device = registered_device_name(process, record->graph->device);
    bool is_new = !id_map_get(&registered->models, name);
    struct registered_model *model = id_map_obtain(&registered->models, name, sizeof *model);

    if (!view_check(run, model))
        return;
    model->id =
        is_new || model->id == record->graph->model_id ? record->graph->model_id : KLAP_NONE;
    model->device = is_new || model->device == device ? device : NULL;
}

void registered_load(struct view_run *run, const struct timeline_process *process)
{
    struct registered *registered = run->state;
    const Klap__RuntimeRecord *record;

    registered_release(run);
    for (size_t at = 0; (record = registered_next(process, RUNTIME_BODY(OP), &at));)
        add_operator(run, process, record);
    for (size_t at = 0; (record = registered_next(process, RUNTIME_BODY(GRAPH), &at));)
        add_graph(run, process, record);
    for (size_t at = 0; (record = registered_next(process, RUNTIME_BODY(API_TYPE), &at));) {
        const char *name = timeline_name(process->timeline, record->api_type->name);
        if (!registered_api_type(run, name))
            view_check(run, id_map_put(&registered->api_types, (uintptr_t)name, record->api_type));
    }
}

void registered_release(struct view_run *run)
{
    struct registered *registered = run->state;

    id_map_clear(&registered->operators, free);
    id_map_clear(&registered->models, free);
    id_map_clear(&registered->api_types, NULL);
}

struct registered_model registered_model(const struct view_run *run, const char *model)
{
    const struct registered *registered = run->state;
    const struct registered_model *found = id_map_get(&registered->models, (uintptr_t)model);

    return found ? *found : (struct registered_model){KLAP_NONE, NULL};
}

const Klap__ApiType *registered_api_type(const struct view_run *run, const char *name)
{
    const struct registered *registered = run->state;

    return id_map_get(&registered->api_types, (uintptr_t)name);
}

const struct registered_operator *registered_operator(const struct view_run *run, uint32_t id)
{
    const struct registered *registered = run->state;

    return id_map_get(&registered->operators, id);
}

const struct registered_operator *registered_operator_of(const struct view_run *run,
                                                         const struct timeline_task *task)
{
    const Klap__RuntimeRecord *record = task_runtime_record(task, RUNTIME_BODY(RUNS_OPERATOR));

    return record ? registered_operator(run, record->runs_operator) : NULL;
}

bool task_is_operator(const struct timeline_task *task)
{
    return task->kind == KLAP_TASK_KERNEL || task->kind == KLAP_TASK_COLLECTIVE ||
           task_runtime_record(task, RUNTIME_BODY(RUNS_OPERATOR));
}
