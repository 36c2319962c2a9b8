/* Buffers, images and pipes, from their creation until the driver really frees them. */
#ifndef KERNLAP_BACKENDS_OPENCL_MEMORY_H
#define KERNLAP_BACKENDS_OPENCL_MEMORY_H

#include "backends/opencl/driver.h"

/* NULL unless `handle` is a live image. Valid for as long as it is. */
const struct klap_tensor *memory_image_shape(const void *handle);

void memory_install(cl_icd_dispatch *table);

#endif
