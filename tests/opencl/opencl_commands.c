/* An unmodified program that uses every kind of command and of memory. */
#include "tests/opencl/harness.h"

#include <time.h>

#define NO_EVENTS 0, NULL, NULL

static const size_t origin[3];
static char host[4096];

/* Prints each kernel's start and end as the driver tells them. */
static void print_times(const cl_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        cl_ulong start, end;

        MUST(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, 8, &start, NULL));
        MUST(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, 8, &end, NULL));
        MUST(clReleaseEvent(events[i]));
        printf("%llu %llu\n", (unsigned long long)start, (unsigned long long)end);
    }
}

/* All launches are made at once and run much later, as behind a first compilation. */
static void backlog(void)
{
    struct rig rig = rig_open(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));
    cl_event gate = clCreateUserEvent(rig.context, NULL), events[1000];

    for (int i = 0; i < 1000; i++)
        launch(rig.queue, kernel, i ? NULL : gate, &events[i]);
    nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    MUST(clFinish(rig.queue));
    print_times(events, 1000);
}

static void true_times(void)
{
    struct rig rig = rig_open(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));
    cl_event events[10];

    for (int done = 0; done < scenario_number(); done += 10) {
        for (int i = 0; i < 10; i++)
            launch(rig.queue, kernel, NULL, &events[i]);
        MUST(clWaitForEvents(10, events));
        print_times(events, 10);
        /* Spreads the run out, so that drift amounts to far more than the error bound. */
        nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    }
}

static void writes(void)
{
    struct rig rig = rig_open(0);
    cl_mem buffer = rig_buffer(&rig, 64);

    for (cl_int i = 1; i <= 5; i++)
        MUST(clEnqueueWriteBuffer(rig.queue, buffer, CL_TRUE, 0, sizeof i, &i, NO_EVENTS));
    SHOW(read_first_int(rig.queue, buffer));
}

static void buffers(void)
{
    struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    cl_mem a = rig_buffer(&rig, 1024), b = rig_buffer(&rig, 2048);
    const size_t region[3] = {8, 3, 2};
    const cl_int seven = 7;
    cl_event event;
    cl_int status;

    MUST(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 100, host, NO_EVENTS));
    MUST(clEnqueueFillBuffer(queue, a, &seven, 4, 0, 200, NO_EVENTS));
    MUST(clEnqueueCopyBuffer(queue, a, b, 0, 0, 300, NO_EVENTS));
    MUST(clEnqueueReadBufferRect(queue, b, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host,
                                 NO_EVENTS));
    MUST(clEnqueueWriteBufferRect(queue, a, CL_FALSE, origin, origin, region, 0, 0, 0, 0, host,
                                  NO_EVENTS));
    MUST(clEnqueueCopyBufferRect(queue, a, b, origin, origin, region, 0, 0, 0, 0, NO_EVENTS));
    cl_int *mapped = clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_READ, 0, 400, NO_EVENTS, &status);
    MUST(status);
    SHOW(mapped[0]);
    MUST(clEnqueueUnmapMemObject(queue, b, mapped, NO_EVENTS));
    MUST(clEnqueueMigrateMemObjects(queue, 1, &a, 0, NO_EVENTS));
    MUST(clEnqueueMarkerWithWaitList(queue, NO_EVENTS));
    MUST(clEnqueueMarker(queue, &event));
    MUST(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    MUST(clEnqueueBarrier(queue));
    cl_kernel kernel = rig_kernel(&rig, "increment", b);
    MUST(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){6, 1}, (size_t[]){3, 1},
                                NO_EVENTS));
    MUST(clEnqueueTask(queue, kernel, NO_EVENTS));
    MUST(clFinish(queue));
    SHOW(read_first_int(queue, b));
}

static void images(void)
{
    struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    cl_mem a = rig_image(&rig, 16, 8), b = rig_image(&rig, 16, 8), buffer = rig_buffer(&rig, 1024);
    const size_t region[3] = {5, 3, 1};
    const float white[4] = {1, 1, 1, 1};
    size_t row_pitch;
    cl_int status;

    MUST(clEnqueueWriteImage(queue, a, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
    MUST(clEnqueueFillImage(queue, a, white, origin, region, NO_EVENTS));
    MUST(clEnqueueCopyImage(queue, a, b, origin, origin, region, NO_EVENTS));
    MUST(clEnqueueCopyImageToBuffer(queue, b, buffer, origin, region, 0, NO_EVENTS));
    MUST(clEnqueueCopyBufferToImage(queue, buffer, a, 0, origin, region, NO_EVENTS));
    MUST(clEnqueueReadImage(queue, a, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
    void *mapped = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_READ, origin, region, &row_pitch,
                                     NULL, NO_EVENTS, &status);
    MUST(status);
    MUST(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
    MUST(clFinish(queue));
    SHOW(host[0]);
}

static void CL_CALLBACK free_first(cl_command_queue queue, cl_uint count, void **pointers,
                                   void *context)
{
    (void)queue;
    (void)count;
    clSVMFree(context, pointers[0]);
}

static void svm(void)
{
    struct rig rig = rig_open(0);
    cl_command_queue queue = rig.queue;
    char *blocks[4];
    const char nine = 9;

    for (int i = 0; i < 4; i++)
        blocks[i] = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 1024 << i, 0);
    MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, blocks[0], host, 100, NO_EVENTS));
    MUST(clEnqueueSVMMemFill(queue, blocks[0], &nine, 1, 200, NO_EVENTS));
    MUST(clEnqueueSVMMemcpy(queue, CL_FALSE, blocks[1] + 16, blocks[0] + 8, 300, NO_EVENTS));
    MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, host, blocks[1] + 16, 40, NO_EVENTS));
    MUST(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, blocks[1], 500, NO_EVENTS));
    MUST(clEnqueueSVMUnmap(queue, blocks[1], NO_EVENTS));
    MUST(clEnqueueSVMFree(queue, 1, (void **)&blocks[1], NULL, NULL, NO_EVENTS));
    MUST(clEnqueueSVMFree(queue, 1, (void **)&blocks[2], free_first, rig.context, NO_EVENTS));
    MUST(clFinish(queue));
    clSVMFree(rig.context, blocks[0]);
    SHOW(host[0]);
}

static void unified_memory(void)
{
    struct rig rig = rig_open(0);
    cl_int status;
    void *kept =
        EXTENSION(rig, clDeviceMemAllocINTEL)(rig.context, rig.devices[0], NULL, 512, 0, &status);
    void *freed =
        EXTENSION(rig, clDeviceMemAllocINTEL)(rig.context, rig.devices[0], NULL, 256, 0, &status);
    cl_command_queue queue = EXTENSION(rig, clCreateCommandQueueWithPropertiesKHR)(
        rig.context, rig.devices[0], NULL, &status);

    MUST(EXTENSION(rig, clEnqueueMemcpyINTEL)(queue, CL_TRUE, kept, host, 100, NO_EVENTS));
    MUST(EXTENSION(rig, clEnqueueMemFillINTEL)(queue, kept, host, 1, 200, NO_EVENTS));
    MUST(clFinish(queue));
    MUST(EXTENSION(rig, clMemFreeINTEL)(rig.context, freed));
    SHOW(EXTENSION(rig, clHostMemAllocINTEL) == NULL);
    SHOW(clGetExtensionFunctionAddressForPlatform(rig.platform, "clEnqueueMysteryEXT") == NULL);
    SHOW(clGetExtensionFunctionAddressForPlatform(rig.platform, "clCreateBufferNV") == NULL);
}

static void views_of_memory(void)
{
    struct rig rig = rig_open(0);
    cl_mem parent = rig_buffer(&rig, 4096), freed = rig_buffer(&rig, 100);
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc over_buffer = {
        .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 16, .buffer = parent};
    cl_int status;

    clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 1024},
                      &status);
    MUST(status);
    cl_mem image = clCreateImage(rig.context, 0, &format, &over_buffer, NULL, &status);
    MUST(status);
    MUST(clReleaseMemObject(image));
    /* The sub-buffer keeps it alive. */
    MUST(clReleaseMemObject(parent));
    MUST(clRetainMemObject(freed));
    MUST(clReleaseMemObject(freed));
    rig_image(&rig, 16, 8);
    MUST(clReleaseMemObject(freed));
    SHOW(clCreateBuffer(rig.context, 0, 0, NULL, NULL) == NULL);
}

static void command_buffer(void)
{
    struct rig rig = rig_open(0);
    cl_mem sums = rig_buffer(&rig, 4);
    cl_kernel kernel = rig_kernel(&rig, "increment", sums);
    const size_t one = 1;
    cl_int status;
    cl_command_buffer_khr buffer =
        EXTENSION(rig, clCreateCommandBufferKHR)(1, &rig.queue, NULL, &status);

    MUST(status);
    MUST(EXTENSION(rig, clCommandNDRangeKernelKHR)(buffer, NULL, NULL, kernel, 1, NULL, &one, &one,
                                                   0, NULL, NULL, NULL));
    MUST(EXTENSION(rig, clFinalizeCommandBufferKHR)(buffer));
    MUST(EXTENSION(rig, clEnqueueCommandBufferKHR)(0, NULL, buffer, NO_EVENTS));
    MUST(clFinish(rig.queue));
    SHOW(read_first_int(rig.queue, sums));
}

/* Leaves behind one command that is done, one that failed and one that can never run. */
static void user_events(void)
{
    struct rig rig = rig_open(0);
    cl_event opened = clCreateUserEvent(rig.context, NULL),
             broken = clCreateUserEvent(rig.context, NULL);
    cl_event done, failed;

    launch(rig.queue, rig_kernel(&rig, "increment", rig_buffer(&rig, 4)), opened, &done);
    SHOW(state_of(done) > CL_RUNNING);
    MUST(clSetUserEventStatus(opened, CL_COMPLETE));
    MUST(clWaitForEvents(1, &done));

    MUST(clEnqueueMarkerWithWaitList(rig_queue(&rig, 0, 0), 1, &broken, &failed));
    MUST(clSetUserEventStatus(broken, -5));
    SHOW(state_of(failed));

    MUST(clEnqueueBarrierWithWaitList(rig.queue, 1,
                                      (cl_event[]){clCreateUserEvent(rig.context, NULL)}, NULL));
}

/* The last launch overtakes hundreds that never run. */
static void out_of_order(void)
{
    struct rig rig = rig_open(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_kernel stuck = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));
    cl_kernel late = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));
    cl_kernel early = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));
    cl_event never = clCreateUserEvent(rig.context, NULL),
             gate = clCreateUserEvent(rig.context, NULL);
    cl_event events[2];

    for (int i = 0; i < 200; i++)
        launch(rig.queue, stuck, never, NULL);
    launch(rig.queue, late, gate, &events[0]);
    launch(rig.queue, early, NULL, &events[1]);
    MUST(clWaitForEvents(1, &events[1]));
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    MUST(clWaitForEvents(2, events));
}

/* Launches 1 kernel on the first device, 2 on the second, and so on. */
static void several_devices(void)
{
    struct rig rig = rig_open(0);

    for (cl_uint device = 0; device < rig.device_count; device++) {
        cl_command_queue queue = rig_queue(&rig, device, 0);
        cl_kernel kernel = rig_kernel(&rig, "increment", rig_buffer(&rig, 4));

        for (cl_uint i = 0; i <= device; i++)
            launch(queue, kernel, NULL, NULL);
        MUST(clFinish(queue));
    }
}

static void sub_devices(void)
{
    const cl_device_partition_property ones[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    const struct rig whole = rig_open(0);
    struct rig parts = {0};
    cl_int status;

    MUST(clCreateSubDevices(whole.devices[0], ones, 8, parts.devices, &parts.device_count));
    parts.context = clCreateContext(NULL, parts.device_count, parts.devices, NULL, NULL, &status);
    MUST(status);
    cl_mem sums = rig_buffer(&parts, 4);
    for (cl_uint i = 0; i < parts.device_count; i++) {
        cl_command_queue queue = rig_queue(&parts, i, 0);

        MUST(clEnqueueWriteBuffer(queue, sums, CL_TRUE, 0, sizeof i, &i, NO_EVENTS));
    }
}

static void CL_CALLBACK store_answer(void *arguments)
{
    **(cl_int **)arguments = 42;
}

static void native_kernel(void)
{
    struct rig rig = rig_open(0);
    cl_mem sums = rig_buffer(&rig, 4), argument = sums;

    MUST(clEnqueueNativeKernel(rig.queue, store_answer, &argument, sizeof(cl_mem), 1, &sums,
                               (const void *[]){&argument}, NO_EVENTS));
    SHOW(read_first_int(rig.queue, sums));
}

static void pipes(void)
{
    struct rig rig = rig_open(0);

    SHOW(clCreatePipe(rig.context, 0, 4, 100, NULL, NULL) != NULL);
    SHOW(clReleaseMemObject(clCreatePipe(rig.context, 0, 8, 100, NULL, NULL)));
}

/* Kernels of two names take turns at the same addresses. */
static void reused_kernels(void)
{
    struct rig rig = rig_open(0);
    cl_mem sums = rig_buffer(&rig, 4), image = rig_image(&rig, 16, 8);

    for (int i = 0; i < 10; i++) {
        cl_kernel kernel = rig_kernel(&rig, i % 2 ? "sample" : "increment", sums);

        if (i % 2) {
            MUST(clSetKernelArg(kernel, 1, sizeof(cl_mem), &image));
            MUST(clSetKernelArg(kernel, 2, sizeof(cl_long), &(cl_long){2}));
        }
        MUST(clRetainKernel(kernel));
        MUST(clReleaseKernel(kernel));
        launch(rig.queue, kernel, NULL, NULL);
        MUST(clFinish(rig.queue));
        MUST(clReleaseKernel(kernel));
    }
    SHOW(read_first_int(rig.queue, sums));
}

int main(int argc, char **argv)
{
    (void)argc;
    return RUN_SCENARIO(argv, SCENARIO(true_times), SCENARIO(backlog), SCENARIO(writes),
                        SCENARIO(buffers), SCENARIO(images), SCENARIO(svm),
                        SCENARIO(unified_memory), SCENARIO(views_of_memory),
                        SCENARIO(command_buffer), SCENARIO(user_events), SCENARIO(out_of_order),
                        SCENARIO(several_devices), SCENARIO(sub_devices), SCENARIO(native_kernel),
                        SCENARIO(pipes), SCENARIO(reused_kernels));
}
