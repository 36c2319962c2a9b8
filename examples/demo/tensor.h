/* An array of floats that exists twice: on the device, and on the host for the CPU's check. */
#ifndef KERNLAP_EXAMPLES_DEMO_TENSOR_H
#define KERNLAP_EXAMPLES_DEMO_TENSOR_H

#include <kernlap/kernlap.h>

#include "device.h"

struct tensor {
    void *buffer;
    float *host;
    size_t count, size_bytes;
    int64_t dims[4];
    struct klap_tensor description; /* Points into `dims`, so a tensor is never copied. */
};

/* `layout` has one letter for each of `dims`, as "NCHW" does. */
void tensor_create(const struct device *device, const char *name, const char *layout,
                   const int64_t *dims, struct tensor *out_tensor);

/* A zeroed tensor is left alone. */
void tensor_destroy(const struct device *device, struct tensor *tensor);

/* Fills the host's copy with values between -limit and limit. */
void tensor_randomize(struct tensor *tensor, float limit, unsigned *seed);

#endif
