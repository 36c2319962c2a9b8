/* Kernels: their names, their arguments and their launches. */
#ifndef KERNLAP_BACKENDS_OPENCL_KERNELS_H
#define KERNLAP_BACKENDS_OPENCL_KERNELS_H

#include "backends/opencl/driver.h"

/* Notes the cl_mem or pointer that an argument now holds. NULL: neither. */
void kernel_note_argument(cl_kernel handle, cl_uint index, const void *value);

void kernels_install(cl_icd_dispatch *table);

#endif
