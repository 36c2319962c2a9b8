#include "tensor.h"

#include <stdlib.h>
#include <string.h>

#include "fail.h"

void tensor_create(const struct device *device, const char *name, const char *layout,
                   const int64_t *dims, struct tensor *out_tensor)
{
    const size_t rank = strlen(layout);

    *out_tensor = (struct tensor){
        .count = 1,
        .description = {name, "float32", layout, out_tensor->dims, rank},
    };
    for (size_t i = 0; i < rank; i++) {
        out_tensor->dims[i] = dims[i];
        out_tensor->count *= dims[i];
    }
    out_tensor->size_bytes = out_tensor->count * sizeof(float);
    out_tensor->host = allocate(out_tensor->count, sizeof(float));
    out_tensor->buffer = device->buffer_create(out_tensor->size_bytes);
    /* Said once. With `shapes = on`, each launch that takes the buffer then carries its shape. */
    klap_buffer_describe(out_tensor->buffer, &out_tensor->description);
}

void tensor_destroy(const struct device *device, struct tensor *tensor)
{
    if (tensor->buffer)
        device->buffer_destroy(tensor->buffer);
    free(tensor->host);
}

void tensor_randomize(struct tensor *tensor, float limit, unsigned *seed)
{
    for (size_t i = 0; i < tensor->count; i++)
        tensor->host[i] = limit * (2.0 * rand_r(seed) / RAND_MAX - 1);
}
