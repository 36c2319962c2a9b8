#include "reference.h"

#include <math.h>

static float convolve(const struct operation *operation, int channel, int y, int x)
{
    const int side = operation->input_shape.side, planes = operation->input_shape.channels;
    const float *input = operation->input, *bias = operation->bias;
    const float *weight = (const float *)operation->weights + channel * planes * 9;
    double sum = bias[channel];

    for (int plane = 0; plane < planes; plane++)
        for (int row = y - 1; row <= y + 1; row++)
            for (int column = x - 1; column <= x + 1; column++, weight++)
                if (row >= 0 && row < side && column >= 0 && column < side)
                    sum += *weight * input[(plane * side + row) * side + column];
    return sum;
}

static float pool(const struct operation *operation, int channel, int y, int x)
{
    const int side = operation->input_shape.side;
    const float *corner = (const float *)operation->input + (channel * side + 2 * y) * side + 2 * x;

    return fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[side], corner[side + 1]));
}

static float weigh(const struct operation *operation, int channel)
{
    const uint32_t count = shape_count(operation->input_shape);
    const float *input = operation->input, *weights = operation->weights, *bias = operation->bias;
    double sum = bias[channel];

    for (uint32_t i = 0; i < count; i++)
        sum += weights[channel * count + i] * input[i];
    return sum;
}

static float softmax(const struct operation *operation, int index)
{
    const float *input = operation->input;
    double sum = 0;

    for (uint32_t i = 0; i < shape_count(operation->input_shape); i++)
        sum += exp((double)input[i] - input[index]);
    return 1 / sum;
}

static float output_value(const struct operation *operation, int index)
{
    const int side = operation->output_shape.side;
    const int channel = index / (side * side), y = index / side % side, x = index % side;

    switch (operation->op) {
    case OP_CONV3X3:
        return convolve(operation, channel, y, x);
    case OP_MAX_POOL:
        return pool(operation, channel, y, x);
    case OP_DENSE:
        return weigh(operation, channel);
    case OP_SOFTMAX:
        return softmax(operation, index);
    default:
        return fmaxf(((const float *)operation->input)[index], 0);
    }
}

void reference_run(const struct operation *operation)
{
    float *output = operation->output;

    for (uint32_t i = 0; i < shape_count(operation->output_shape); i++)
        output[i] = output_value(operation, i);
}
