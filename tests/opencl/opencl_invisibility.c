/* Prints everything by which a program could notice the layer. */
#include "tests/opencl/harness.h"

#include <errno.h>

static cl_int ask_time(cl_event event)
{
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL);
}

static cl_event finished_marker(cl_command_queue queue)
{
    cl_event event;

    MUST(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    MUST(clFinish(queue));
    return event;
}

static void show_queue(cl_command_queue queue)
{
    cl_command_queue_properties flags;
    cl_queue_properties list[8];
    size_t bytes = 0;

    MUST(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    SHOW(flags);
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    SHOW(bytes);
    for (size_t i = 0; i < bytes / sizeof *list; i++)
        SHOW(list[i]);
    cl_event event = finished_marker(queue);
    SHOW(ask_time(event));
    MUST(clReleaseCommandQueue(queue));
    SHOW(ask_time(event));
    MUST(clReleaseEvent(event));
}

static void queues(void)
{
    struct rig rig = rig_open(0);
    const cl_queue_properties *lists[] = {
        NULL,
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, 0, 0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
        (cl_queue_properties[]){0},
        (cl_queue_properties[]){0x7777, 1, 0},
    };

    show_queue(rig.queue);
    show_queue(rig_queue(&rig, 0, CL_QUEUE_PROFILING_ENABLE));
    show_queue(rig_queue(&rig, 0, 0));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        cl_int status;
        cl_command_queue queue =
            clCreateCommandQueueWithProperties(rig.context, rig.devices[0], lists[i], &status);

        SHOW(status);
        if (queue)
            show_queue(queue);
    }
}

static void changed_properties(void)
{
    struct rig rig = rig_open(0);
    cl_command_queue_properties old;

    for (cl_bool enable = CL_TRUE, round = 0; round < 2; round++, enable = CL_FALSE) {
        SHOW(clSetCommandQueueProperty(rig.queue, CL_QUEUE_PROFILING_ENABLE, enable, &old));
        SHOW(old);
        SHOW(ask_time(finished_marker(rig.queue)));
    }
}

static void refusals(void)
{
    struct rig rig = rig_open(0);
    cl_mem buffer = rig_buffer(&rig, 4);
    cl_kernel kernel = rig_kernel(&rig, "increment", buffer);
    cl_event untouched = (cl_event)&rig;
    const size_t one = 1;
    cl_int status;
    char host[8];

    SHOW(clEnqueueMarker(rig.queue, NULL));
    SHOW(clEnqueueNDRangeKernel(rig.queue, kernel, 9, NULL, &one, NULL, 0, NULL, &untouched));
    SHOW(clEnqueueReadBuffer(rig.queue, buffer, CL_TRUE, 0, 8, host, 0, NULL, &untouched));
    SHOW(clEnqueueReadBuffer(rig.queue, buffer, CL_TRUE, 0, 4, host, 1, NULL, NULL));
    SHOW(clEnqueueReadBufferRect(rig.queue, buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0, host, 0,
                                 NULL, NULL));
    SHOW(clEnqueueMapBuffer(rig.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, NULL,
                            &status) == NULL);
    SHOW(status);
    SHOW(untouched == (cl_event)&rig);
    SHOW(clFinish(NULL));
    SHOW(clWaitForEvents(0, NULL));
    SHOW(clWaitForEvents(1, (cl_event[]){NULL}));
    SHOW(ask_time(NULL));
    SHOW(ask_time(clCreateUserEvent(rig.context, NULL)));
    SHOW(clReleaseKernel(NULL));
    SHOW(clCreateImage(rig.context, 0, NULL, NULL, NULL, NULL) == NULL);
}

/* PoCL's `basic` device works inside the call, so that the counts are the same in every run. */
static void references(void)
{
    struct rig rig = rig_open(0);
    cl_event event;
    cl_uint count;

    MUST(clEnqueueMarkerWithWaitList(rig.queue, 0, NULL, &event));
    MUST(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    SHOW(count);
    MUST(clEnqueueMarkerWithWaitList(rig.queue, 0, NULL, NULL));
    MUST(clGetCommandQueueInfo(rig.queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    SHOW(count);
    MUST(clEnqueueMarkerWithWaitList(rig.queue, 0, NULL, NULL));
    MUST(clGetContextInfo(rig.context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    SHOW(count);
    errno = EDOM;
    finished_marker(rig.queue);
    SHOW(errno);
}

int main(int argc, char **argv)
{
    (void)argc;
    return RUN_SCENARIO(argv, SCENARIO(queues), SCENARIO(changed_properties), SCENARIO(refusals),
                        SCENARIO(references));
}
