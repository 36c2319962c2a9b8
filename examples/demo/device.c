#include "device.h"

const char *const op_names[OP_COUNT] = {
    [OP_CONV3X3] = "conv3x3", [OP_RELU] = "relu",       [OP_MAX_POOL] = "max_pool",
    [OP_DENSE] = "dense",     [OP_SOFTMAX] = "softmax",
};
