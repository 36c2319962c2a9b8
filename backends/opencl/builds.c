/* Program builds, as host spans. */
#include "backends/opencl/calls.h"
#include "backends/opencl/hooks.h"

typedef void CL_CALLBACK build_callback(cl_program program, void *user);

static cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
                            const char *options, build_callback *notify, void *user)
{
    API_SPAN(clBuildProgram);
    return driver.clBuildProgram(program, device_count, devices, options, notify, user);
}

static cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
                              const char *options, cl_uint header_count, const cl_program *headers,
                              const char **header_names, build_callback *notify, void *user)
{
    API_SPAN(clCompileProgram);
    return driver.clCompileProgram(program, device_count, devices, options, header_count, headers,
                                   header_names, notify, user);
}

static cl_program link_program(cl_context context, cl_uint device_count,
                               const cl_device_id *devices, const char *options,
                               cl_uint input_count, const cl_program *inputs,
                               build_callback *notify, void *user, cl_int *out_status)
{
    API_SPAN(clLinkProgram);
    return driver.clLinkProgram(context, device_count, devices, options, input_count, inputs,
                                notify, user, out_status);
}

void builds_install(cl_icd_dispatch *table)
{
    HOOK(table, clBuildProgram, build_program);
    HOOK(table, clCompileProgram, compile_program);
    HOOK(table, clLinkProgram, link_program);
}
