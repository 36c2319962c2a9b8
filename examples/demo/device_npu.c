/* The simulated NPU. Nothing here knows of kernlap. */
#include <simnpu.h>

#include "device.h"
#include "fail.h"

static const struct simnpu_task_options blocking = {.is_blocking = true};

static void check(enum simnpu_status status, const char *action)
{
    if (status != SIMNPU_OK)
        fail("the simulated NPU cannot %s: %s", action, simnpu_status_text(status));
}

static const char *open_device(void)
{
    return SIMNPU_DEVICE_NAME;
}

static void *queue_create(void)
{
    struct simnpu_stream *stream;

    check(simnpu_stream_create(&stream), "create a stream");
    return stream;
}

static void queue_destroy(void *stream)
{
    simnpu_stream_destroy(stream);
}

static void *buffer_create(size_t size_bytes)
{
    struct simnpu_buffer *buffer;

    check(simnpu_buffer_create(size_bytes, &buffer), "create a buffer");
    return buffer;
}

static void buffer_destroy(void *buffer)
{
    simnpu_buffer_destroy(buffer);
}

static void write_buffer(void *stream, void *buffer, const void *data, size_t size_bytes)
{
    check(simnpu_copy_to_device(stream, buffer, data, size_bytes, &blocking), "write a buffer");
}

static void read_buffer(void *stream, void *buffer, void *out_data, size_t size_bytes)
{
    check(simnpu_copy_to_host(stream, out_data, buffer, size_bytes, &blocking), "read a buffer");
}

static void launch(void *stream, const struct operation *operation)
{
    static const enum simnpu_operator_type types[OP_COUNT] = {
        [OP_CONV3X3] = SIMNPU_CONV3X3,   [OP_RELU] = SIMNPU_RELU,
        [OP_MAX_POOL] = SIMNPU_MAX_POOL, [OP_DENSE] = SIMNPU_DENSE,
        [OP_SOFTMAX] = SIMNPU_SOFTMAX,
    };
    const struct simnpu_operator op = {
        .type = types[operation->op],
        .core = operation->op == OP_SOFTMAX ? SIMNPU_DSP_CORE : SIMNPU_TENSOR_CORE,
        .input = operation->input,
        .output = operation->output,
        .channels = operation->input_shape.channels,
        .side = operation->input_shape.side,
        .weights = operation->weights,
        .bias = operation->bias,
        .output_channels = operation->output_shape.channels,
    };

    check(simnpu_launch(stream, &op, NULL), "launch an operator");
}

static void finish(void *stream)
{
    check(simnpu_stream_synchronize(stream), "finish a stream");
}

const struct device npu_device = {
    .backend = "npu_stub",
    .open = open_device,
    .close = simnpu_pool_trim,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .buffer_create = buffer_create,
    .buffer_destroy = buffer_destroy,
    .write = write_buffer,
    .read = read_buffer,
    .launch = launch,
    .finish = finish,
};
