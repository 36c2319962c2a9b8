#include "backends/opencl/calls.h"

struct calls calls;

static struct klap_launch launch_of(const char *function, const char *task_name,
                                    enum klap_task_kind kind, enum klap_direction direction)
{
    return (struct klap_launch){
        .size = sizeof(struct klap_launch),
        .type = KLAP_EVENT_GPU_TASK,
        .kind = kind,
        .direction = direction,
        .name = klap_intern(task_name),
        .api = klap_intern(function),
    };
}

#define INTERN_ENQUEUE_CALL(function, task_name, kind, direction)                                  \
    calls.function = launch_of(#function, task_name, KLAP_TASK_##kind, KLAP_##direction);
#define INTERN_HOST_CALL(function) calls.function = klap_intern(#function);

void calls_intern(void)
{
    ENQUEUE_CALLS(INTERN_ENQUEUE_CALL)
    HOST_CALLS(INTERN_HOST_CALL)
}
