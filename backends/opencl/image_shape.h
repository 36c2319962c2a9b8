/* An image, described as a tensor. */
#ifndef KERNLAP_BACKENDS_OPENCL_IMAGE_SHAPE_H
#define KERNLAP_BACKENDS_OPENCL_IMAGE_SHAPE_H

#include "backends/opencl/driver.h"

struct image_shape {
    struct klap_tensor tensor; /* Points into this struct. */
    int64_t dims[4];
};

void image_shape_read(cl_mem image, struct image_shape *out_shape);

#endif
