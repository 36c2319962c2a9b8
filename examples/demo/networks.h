/* The demo's neural networks, as lists of layers. They know no device. */
#ifndef KERNLAP_EXAMPLES_DEMO_NETWORKS_H
#define KERNLAP_EXAMPLES_DEMO_NETWORKS_H

#include "device.h"

struct layer {
    const char *name;
    enum op op;
    struct shape output;
};

struct network {
    const char *name;
    struct shape input;
    const struct layer *layers;
    size_t layer_count;
};

/* An image classifier in the manner of LeNet, and a perceptron with two hidden layers. */
extern const struct network cnn_network, mlp_network;

#endif
