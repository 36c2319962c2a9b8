#include <stdlib.h>

#include "analysis/base/sketch.h"
#include "analysis/views/time/family.h"
#include "analysis/views/time/parts.h"

enum { FOLLOWED_STEPS = 16, QUEUED = PART_COUNT, WALL };

struct row {
    const char *model, *part;
    int64_t pid, first_ns, later_ns, extra_ns, before_ns;
};

static const struct column columns[] = {
    DETAIL(INTEGER, pid),        COLUMN(TEXT, model),        COLUMN(TEXT, part),
    COLUMN(DURATION, first_ns),  COLUMN(DURATION, later_ns), COLUMN(DURATION, extra_ns),
    COLUMN(DURATION, before_ns),
};

struct followed_step {
    int64_t number;
    struct step_time time;
};

struct model {
    const char *name;
    ARRAY(struct followed_step) steps;
    int64_t highest_number;
    struct parts outside; /* What it does outside steps. */
    int64_t before_ns[PART_COUNT];
};

static struct model *model_of(struct view_run *run, const char *name)
{
    struct model *model = groups_recall(&run->side_groups, &name);

    return model ? model
                 : view_side_group(run, &(struct model){.name = name, .outside = parts_empty()});
}

static void add_setup(struct model *model, struct model *owner, int64_t now_ns)
{
    if (!owner)
        return;
    parts_advance(&owner->outside, now_ns);
    for (enum time_part part = 0; part < PART_COUNT; part++)
        model->before_ns[part] = amount_sum(model->before_ns[part], owner->outside.total_ns[part]);
}

static struct step_time *step_of(struct view_run *run, struct model *model,
                                 const struct activity *activity)
{
    const char *default_model = activity->process->default_model;

    for (size_t i = 0; activity->step <= model->highest_number && i < model->steps.count; i++)
        if (model->steps.items[i].number == activity->step)
            return &model->steps.items[i].time;
    if (model->steps.count == FOLLOWED_STEPS)
        return NULL;
    if (model->steps.count == 0) {
        add_setup(model, model, activity->start_ns);
        if (model->name != default_model)
            add_setup(model, model_of(run, default_model), activity->start_ns);
    }

    struct followed_step step = {activity->step, step_time_empty()};
    if (!view_check(run, ARRAY_PUSH(&model->steps, step)))
        return NULL;
    model->highest_number = amount_max(model->highest_number, step.number);
    return &model->steps.items[model->steps.count - 1].time;
}

static void on_activity(struct view_run *run, const struct activity *activity)
{
    if (activity->part == PART_NONE || view_hides_device_of(run, activity))
        return;

    struct model *model = model_of(run, activity->model);
    if (model && activity->step == KLAP_NONE) {
        parts_open_host(&model->outside, activity->start_ns);
        parts_add(&model->outside, activity);
    } else if (model) {
        struct step_time *time = step_of(run, model, activity);
        if (time)
            step_time_add(time, activity);
    }
}

static int64_t time_of(const struct step_time *time, int part)
{
    if (step_time_wall_ns(time) == KLAP_NONE)
        return KLAP_NONE;
    if (part < PART_COUNT)
        return time->parts.total_ns[part];
    return part == QUEUED ? step_time_queued_ns(time) : step_time_wall_ns(time);
}

static void emit_part(struct view_run *run, const struct model *model, int64_t pid, int part)
{
    struct sketch later = {0};
    struct row row = {
        .pid = pid,
        .model = model->name,
        .part = part == WALL     ? "wall"
                : part == QUEUED ? "queued"
                                 : part_name((enum time_part)part),
        .first_ns = time_of(&model->steps.items[0].time, part),
        .before_ns = part < PART_HOST ? model->before_ns[part] : KLAP_NONE,
    };

    for (size_t i = 1; i < model->steps.count; i++)
        view_check(run, sketch_add(&later, time_of(&model->steps.items[i].time, part)));
    row.later_ns = sketch_percentile(&later, 50);
    row.extra_ns = row.later_ns == KLAP_NONE ? KLAP_NONE : row.first_ns - row.later_ns;
    sketch_clear(&later);
    if (row.first_ns > 0 || row.later_ns > 0 || row.before_ns > 0)
        view_emit(run, &row);
}

static void release(struct view_run *run)
{
    for (struct model *model = NULL; (model = groups_next(&run->side_groups, model));)
        free(model->steps.items);
    groups_clear(&run->side_groups);
}

static void on_process_end(struct view_run *run, const struct timeline_process *process)
{
    for (struct model *model = NULL; (model = groups_next(&run->side_groups, model));) {
        struct followed_step *steps = model->steps.items;
        for (size_t i = 0; i < model->steps.count; i++)
            parts_advance(&steps[i].time.parts, INT64_MAX);
        if (!steps || !steps->time.is_selected || step_time_wall_ns(&steps->time) == KLAP_NONE)
            continue;
        emit_part(run, model, process->pid, WALL);
        for (int part = 0; part < WALL; part++)
            emit_part(run, model, process->pid, part);
    }
    release(run);
}

const struct view first_step_view = {
    .schema = SCHEMA("first_step", ""),
    .purpose = "each model's first step beside the later ones, part by part",
    .side_groups = GROUPS_OF(struct model, name),
    .on_activity = on_activity,
    .on_process_end = on_process_end,
    .release = release,
};
