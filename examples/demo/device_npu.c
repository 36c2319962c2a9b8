/* The simulated NPU, driven as a graph engine would. A queue's first pass runs operator by operator
 * and is captured. If it was a chain, it is loaded as a model, which runs all later passes. */
#include <kernlap/kernlap.h>
#include <simnpu.h>
#include <stdlib.h>

#include "device.h"
#include "fail.h"

enum { MAX_NODES = 64 };

struct queue {
    struct simnpu_stream *stream;
    struct simnpu_model *model;
    struct simnpu_node nodes[MAX_NODES];
    size_t node_count;
    bool is_capturing; /* The launches since the last write form a chain from `written`. */
    void *written;
    size_t position; /* Of the next node, in a pass of the model. */
    bool is_in_pass;
};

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
    struct queue *queue = allocate(1, sizeof(*queue));

    check(simnpu_stream_create(&queue->stream), "create a stream");
    return queue;
}

static void queue_destroy(void *handle)
{
    struct queue *queue = handle;

    simnpu_model_unload(queue->model);
    simnpu_stream_destroy(queue->stream);
    free(queue);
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

/* ---- Capture. The demo's annotations are the only names that its models and nodes have. ---- */

static struct klap_context annotations(void)
{
    struct klap_context context = {0};

    klap_context_capture(&context);
    return context;
}

static const char *text_or(klap_name name, const char *fallback)
{
    return name ? klap_name_text(name) : fallback;
}

static void capture(struct queue *queue, const struct simnpu_operator *op, const char *kernel)
{
    const size_t count = queue->node_count;
    const void *expected = count ? queue->nodes[count - 1].op.output : queue->written;

    queue->is_capturing &= count < MAX_NODES && op->input == expected;
    if (!queue->is_capturing)
        return;
    if (count == 0)
        check(simnpu_stream_mark(queue->stream, SIMNPU_MARK_FORWARD_START, NULL), "mark a pass");
    queue->nodes[queue->node_count++] =
        (struct simnpu_node){.name = text_or(annotations().node, kernel), .op = *op};
}

static void end_capture(struct queue *queue, const void *output)
{
    const size_t count = queue->node_count;

    if (!queue->is_capturing || count == 0)
        return;
    queue->is_capturing = false;
    check(simnpu_stream_mark(queue->stream, SIMNPU_MARK_ITERATION_END, &blocking), "mark a pass");
    if (count > 1 && output == queue->nodes[count - 1].op.output)
        check(simnpu_model_load(text_or(annotations().model, "model"), queue->stream, queue->nodes,
                                count, &queue->model),
              "load a model");
}

/* ---- Work ---- */

static void write_buffer(void *handle, void *buffer, const void *data, size_t size_bytes)
{
    struct queue *queue = handle;

    if (queue->model && buffer == queue->nodes[0].op.input) {
        check(simnpu_model_begin(queue->model, data), "begin a pass");
        queue->is_in_pass = true;
        queue->position = 0;
        return;
    }
    check(simnpu_copy_to_device(queue->stream, buffer, data, size_bytes, &blocking),
          "write a buffer");
    if (!queue->model) {
        queue->is_capturing = true;
        queue->written = buffer;
        queue->node_count = 0;
    }
}

static void read_buffer(void *handle, void *buffer, void *out_data, size_t size_bytes)
{
    struct queue *queue = handle;

    if (queue->is_in_pass && buffer == queue->nodes[queue->node_count - 1].op.output) {
        check(simnpu_model_end(queue->model, out_data), "end a pass");
        queue->is_in_pass = false;
        return;
    }
    check(simnpu_copy_to_host(queue->stream, out_data, buffer, size_bytes, &blocking),
          "read a buffer");
    end_capture(queue, buffer);
}

static void launch(void *handle, const struct operation *operation)
{
    struct queue *queue = handle;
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

    if (!queue->is_in_pass) {
        capture(queue, &op, op_names[operation->op]);
        check(simnpu_launch(queue->stream, &op, NULL), "launch an operator");
    } else if (queue->position < queue->node_count &&
               op.output == queue->nodes[queue->position++].op.output) {
        check(simnpu_model_launch_next(queue->model), "launch a node");
    } else {
        fail("the simulated NPU cannot run a pass that differs from the first");
    }
}

static void finish(void *handle)
{
    const struct queue *queue = handle;

    check(simnpu_stream_synchronize(queue->stream), "finish a stream");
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
