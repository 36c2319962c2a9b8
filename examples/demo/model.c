/* This is the file to copy from. No annotation mentions a device: kernlap credits each launch and
 * allocation to the model, step and node that are open on the calling thread. */
#include "model.h"

#include <kernlap/kernlap.h>
#include <math.h>
#include <stdlib.h>

#include "fail.h"
#include "reference.h"
#include "tensor.h"

struct node {
    klap_name name;
    struct tensor *input; /* The output of the node before. */
    struct tensor output, weights, bias;
    struct operation on_device, on_cpu;
};

struct model {
    const struct device *device;
    void *queue;
    unsigned seed;
    klap_name input_node, output_node,
        check_scope; /* Interning takes a lock, so it is done once. */
    struct tensor input;
    struct tensor *output;
    float *result; /* The device's output, read back. */
    struct node *nodes;
    size_t node_count;
};

/* ---- Loading ---- */

static void create_activation(const struct model *model, const char *name, struct shape shape,
                              struct tensor *out_tensor)
{
    const int64_t dims[] = {1, shape.channels, shape.side, shape.side};

    tensor_create(model->device, name, shape.side > 1 ? "NCHW" : "NC", dims, out_tensor);
}

static void load_weights(struct model *model, const struct layer *layer, struct shape input,
                         struct node *node)
{
    const struct device *device = model->device;
    const int64_t outputs = layer->output.channels;

    if (layer->op == OP_CONV3X3)
        tensor_create(device, "weights", "OIHW", (int64_t[]){outputs, input.channels, 3, 3},
                      &node->weights);
    else
        tensor_create(device, "weights", "OI", (int64_t[]){outputs, shape_count(input)},
                      &node->weights);
    tensor_create(device, "bias", "O", &outputs, &node->bias);

    /* He's initialisation keeps the values of every layer near 1. */
    tensor_randomize(&node->weights, sqrtf(6.0f * outputs / node->weights.count), &model->seed);
    tensor_randomize(&node->bias, 0.1f, &model->seed);
    device->write(model->queue, node->weights.buffer, node->weights.host, node->weights.size_bytes);
    device->write(model->queue, node->bias.buffer, node->bias.host, node->bias.size_bytes);
}

static void load_node(struct model *model, const struct layer *layer, struct shape input,
                      struct node *node)
{
    node->name = klap_intern(layer->name);
    KLAP_NODE(node->name); /* Until the end of the block, allocations belong to this node. */

    create_activation(model, layer->name, layer->output, &node->output);
    if (layer->op == OP_CONV3X3 || layer->op == OP_DENSE)
        load_weights(model, layer, input, node);

    node->on_device = (struct operation){
        .node = layer->name,
        .op = layer->op,
        .input_shape = input,
        .output_shape = layer->output,
        .input = node->input->buffer,
        .output = node->output.buffer,
        .weights = node->weights.buffer,
        .bias = node->bias.buffer,
    };
    node->on_cpu = node->on_device;
    node->on_cpu.input = node->input->host;
    node->on_cpu.output = node->output.host;
    node->on_cpu.weights = node->weights.host;
    node->on_cpu.bias = node->bias.host;
}

static void hand_to_device(const struct model *model, const char *name)
{
    struct operation *chain = allocate(model->node_count, sizeof(*chain));

    for (size_t i = 0; i < model->node_count; i++)
        chain[i] = model->nodes[i].on_device;
    model->device->model_load(model->queue, name, chain, model->node_count);
    free(chain);
}

static void load(struct model *model, const struct network *network)
{
    KLAP_SCOPE(klap_intern("load")); /* A scope shows as a span, but owns no work. */
    struct shape shape = network->input;

    model->queue = model->device->queue_create();
    {
        KLAP_NODE(model->input_node);
        create_activation(model, "input", shape, &model->input);
    }
    model->output = &model->input;
    model->node_count = network->layer_count;
    model->nodes = allocate(model->node_count, sizeof(*model->nodes));
    for (size_t i = 0; i < model->node_count; i++) {
        model->nodes[i].input = model->output;
        load_node(model, &network->layers[i], shape, &model->nodes[i]);
        model->output = &model->nodes[i].output;
        shape = network->layers[i].output;
    }
    model->result = allocate(model->output->count, sizeof(float));
    if (model->device->model_load)
        hand_to_device(model, network->name);
}

static void unload(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++) {
        tensor_destroy(model->device, &model->nodes[i].output);
        tensor_destroy(model->device, &model->nodes[i].weights);
        tensor_destroy(model->device, &model->nodes[i].bias);
    }
    tensor_destroy(model->device, &model->input);
    model->device->queue_destroy(model->queue);
    free(model->nodes);
    free(model->result);
}

/* ---- Running ---- */

static void infer(struct model *model, int64_t step)
{
    const struct device *device = model->device;

    KLAP_STEP(step);
    {
        KLAP_NODE(model->input_node);
        device->write(model->queue, model->input.buffer, model->input.host,
                      model->input.size_bytes);
    }
    for (size_t i = 0; i < model->node_count; i++) {
        const struct node *node = &model->nodes[i];

        /* The node ends long before its kernel runs. The kernel is credited to it all the same. */
        KLAP_NODE(node->name);
        klap_node_tensors(&node->input->description, 1, &node->output.description, 1);
        device->launch(model->queue, &node->on_device);
    }
    {
        KLAP_NODE(model->output_node);
        device->read(model->queue, model->output->buffer, model->result, model->output->size_bytes);
    }
}

/* Returns the larger of `worst` and this step's difference from the CPU. */
static float check(const struct model *model, float worst)
{
    KLAP_SCOPE(model->check_scope);

    for (size_t i = 0; i < model->node_count; i++)
        reference_run(&model->nodes[i].on_cpu);
    for (size_t i = 0; i < model->output->count; i++) {
        const float difference = fabsf(model->result[i] - model->output->host[i]);

        if (isnan(difference) || difference > worst)
            worst = difference;
    }
    return worst;
}

float model_run(const struct device *device, const struct network *network, int64_t step_count)
{
    KLAP_MODEL(klap_intern(network->name));
    struct model model = {
        .device = device,
        .seed = 1,
        .input_node = klap_intern("input"),
        .output_node = klap_intern("output"),
        .check_scope = klap_intern("check on the CPU"),
    };
    float worst = 0;

    load(&model, network);
    for (int64_t step = 0; step < step_count; step++) {
        tensor_randomize(&model.input, 1, &model.seed);
        infer(&model, step);
        worst = check(&model, worst);
    }
    unload(&model);
    return worst;
}
