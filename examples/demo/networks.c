#include "networks.h"

static const struct layer cnn_layers[] = {
    {"conv1", OP_CONV3X3, {.channels = 8, .side = 32}},
    {"relu1", OP_RELU, {.channels = 8, .side = 32}},
    {"pool1", OP_MAX_POOL, {.channels = 8, .side = 16}},
    {"conv2", OP_CONV3X3, {.channels = 16, .side = 16}},
    {"relu2", OP_RELU, {.channels = 16, .side = 16}},
    {"pool2", OP_MAX_POOL, {.channels = 16, .side = 8}},
    {"logits", OP_DENSE, {.channels = 10, .side = 1}},
    {"softmax", OP_SOFTMAX, {.channels = 10, .side = 1}},
};

static const struct layer mlp_layers[] = {
    {"fc1", OP_DENSE, {.channels = 256, .side = 1}},
    {"relu1", OP_RELU, {.channels = 256, .side = 1}},
    {"fc2", OP_DENSE, {.channels = 64, .side = 1}},
    {"relu2", OP_RELU, {.channels = 64, .side = 1}},
    {"logits", OP_DENSE, {.channels = 10, .side = 1}},
    {"softmax", OP_SOFTMAX, {.channels = 10, .side = 1}},
};

const struct network cnn_network = {
    .name = "cnn",
    .input = {.channels = 3, .side = 32},
    .layers = cnn_layers,
    .layer_count = sizeof(cnn_layers) / sizeof(cnn_layers[0]),
};

const struct network mlp_network = {
    .name = "mlp",
    .input = {.channels = 784, .side = 1},
    .layers = mlp_layers,
    .layer_count = sizeof(mlp_layers) / sizeof(mlp_layers[0]),
};
