/* A user's program: one OpenCL fill, inside a model and a node. */
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <kernlap/kernlap.h>

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    const cl_int zero = 0;

    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        return 1;

    KLAP_MODEL(klap_intern("consumer"));
    KLAP_NODE(klap_intern("clear"));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    cl_int status = clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, 4096, 0, NULL, NULL);

    clFinish(queue);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return status != CL_SUCCESS;
}
