/* Stands in for a loader of cl_loader_layers 1.0.1, with the system's loader as its driver. */
#include "tests/opencl/harness.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>

typedef cl_int init_function(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
                             const cl_properties *);

static void load_and_unload(const char *path)
{
    const cl_icd_dispatch target = {
        .clGetPlatformInfo = clGetPlatformInfo,
        .clGetDeviceInfo = clGetDeviceInfo,
        .clGetContextInfo = clGetContextInfo,
        .clCreateCommandQueue = clCreateCommandQueue,
        .clEnqueueMarkerWithWaitList = clEnqueueMarkerWithWaitList,
        .clGetEventInfo = clGetEventInfo,
        .clGetEventProfilingInfo = clGetEventProfilingInfo,
        .clReleaseEvent = clReleaseEvent,
        .clSVMFree = clSVMFree,
    };
    /* As many as OpenCL 1.2 has, so the layer must not see clSVMFree. */
    const cl_uint slot_count = offsetof(cl_icd_dispatch, clCreateFromGLTexture) / sizeof(void *);
    struct rig rig = rig_open(0);
    void *layer = dlopen(path, RTLD_NOW);
    const cl_icd_dispatch *table;
    cl_uint layer_slot_count;

    MUST(!layer);
    init_function *init = (init_function *)dlsym(layer, "clInitLayerWithProperties");
    MUST(init(slot_count, &target, &layer_slot_count, &table, NULL));
    MUST(layer_slot_count != slot_count || table->clSVMFree || table->clFinish);
    MUST(init(slot_count, table, &layer_slot_count, &table, NULL) == CL_SUCCESS);

    cl_command_queue queue = table->clCreateCommandQueue(rig.context, rig.devices[0], 0, NULL);
    MUST(table->clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    MUST(clFinish(queue));
    MUST(((cl_int(*)(void))dlsym(layer, "clDeinitLayer"))());
    dlclose(layer);
}

int main(int argc, char **argv)
{
    (void)argc;
    /* The system's loader must not load the layer too. */
    unsetenv("OPENCL_LAYERS");
    clGetPlatformIDs(0, NULL, &(cl_uint){0});
    load_and_unload(argv[1]);
    load_and_unload(argv[1]);
    return 0;
}
