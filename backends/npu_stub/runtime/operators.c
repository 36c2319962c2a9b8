#include "operators.h"

#include <math.h>

#include "pool.h"

#define LONGEST_BUSY_NS (INT64_C(86400) * 1000000000)

static size_t input_count(const struct simnpu_operator *op)
{
    return (size_t)op->channels * op->side * op->side;
}

/* Adds one input plane, filtered by 3 by 3 weights, to an output plane. */
static void add_filtered(float *output, const float *input, const float *weights, int side)
{
    for (int tap = 0; tap < 9; tap++) {
        const int down = tap / 3 - 1, right = tap % 3 - 1;

        for (int y = down < 0; y < side - (down > 0); y++)
            for (int x = right < 0; x < side - (right > 0); x++)
                output[y * side + x] += weights[tap] * input[(y + down) * side + x + right];
    }
}

static void conv3x3(const struct simnpu_operator *op, const float *input, float *output)
{
    const size_t area = (size_t)op->side * op->side;
    const float *weights = op->weights->data, *bias = op->bias->data;

    for (size_t filter = 0; filter < op->output_channels; filter++, output += area) {
        for (size_t i = 0; i < area; i++)
            output[i] = bias[filter];
        for (size_t channel = 0; channel < op->channels; channel++, weights += 9)
            add_filtered(output, input + channel * area, weights, op->side);
    }
}

static void relu(const struct simnpu_operator *op, const float *input, float *output)
{
    for (size_t i = 0; i < input_count(op); i++)
        output[i] = input[i] < 0 ? 0 : input[i];
}

static void max_pool(const struct simnpu_operator *op, const float *input, float *output)
{
    for (size_t row = 0; row < (size_t)op->channels * op->side; row += 2) {
        const float *upper = input + row * op->side, *lower = upper + op->side;

        for (size_t x = 0; x < op->side; x += 2)
            *output++ = fmaxf(fmaxf(upper[x], lower[x]), fmaxf(upper[x + 1], lower[x + 1]));
    }
}

static void dense(const struct simnpu_operator *op, const float *input, float *output)
{
    const float *weight = op->weights->data, *bias = op->bias->data;

    for (size_t unit = 0; unit < op->output_channels; unit++) {
        float sum = bias[unit];

        for (size_t i = 0; i < input_count(op); i++)
            sum += *weight++ * input[i];
        output[unit] = sum;
    }
}

static void softmax(const struct simnpu_operator *op, const float *input, float *output)
{
    float largest = -INFINITY, sum = 0;

    for (size_t i = 0; i < input_count(op); i++)
        largest = fmaxf(largest, input[i]);
    for (size_t i = 0; i < input_count(op); i++) {
        output[i] = expf(input[i] - largest);
        sum += output[i];
    }
    for (size_t i = 0; i < input_count(op); i++)
        output[i] /= sum;
}

static const struct {
    const char *name;
    void (*compute)(const struct simnpu_operator *op, const float *input, float *output);
} types[] = {
    [SIMNPU_CONV3X3] = {"conv3x3", conv3x3},    [SIMNPU_RELU] = {"relu", relu},
    [SIMNPU_MAX_POOL] = {"max_pool", max_pool}, [SIMNPU_DENSE] = {"dense", dense},
    [SIMNPU_SOFTMAX] = {"softmax", softmax},    [SIMNPU_BUSY] = {"busy", NULL},
};

/* Counts are doubles, which no shape overflows. */
static bool holds(const struct simnpu_buffer *buffer, double float_count)
{
    return buffer->size_bytes >= float_count * sizeof(float);
}

static bool buffers_suffice(const struct simnpu_operator *op)
{
    const double area = (double)op->side * op->side, inputs = area * op->channels;
    const double units = op->output_channels;

    if (!holds(op->input, inputs))
        return false;
    switch (op->type) {
    case SIMNPU_CONV3X3:
        return holds(op->output, units * area) && holds(op->weights, units * op->channels * 9) &&
               holds(op->bias, units);
    case SIMNPU_DENSE:
        return holds(op->output, units) && holds(op->weights, units * inputs) &&
               holds(op->bias, units);
    case SIMNPU_MAX_POOL:
        return holds(op->output, inputs / 4);
    default:
        return holds(op->output, inputs);
    }
}

enum simnpu_status operator_check(const struct simnpu_operator *op)
{
    if (!op || (unsigned)op->type > SIMNPU_BUSY || (unsigned)op->core > SIMNPU_DSP_CORE)
        return SIMNPU_INVALID;
    if (op->type == SIMNPU_BUSY)
        return op->duration_ns >= 0 && op->duration_ns <= LONGEST_BUSY_NS ? SIMNPU_OK
                                                                          : SIMNPU_INVALID;

    const bool has_weights = op->type == SIMNPU_CONV3X3 || op->type == SIMNPU_DENSE;

    if (!op->input || !op->output || !op->channels || !op->side ||
        (has_weights && (!op->weights || !op->bias || !op->output_channels)) ||
        (op->type == SIMNPU_MAX_POOL && op->side % 2))
        return SIMNPU_INVALID;
    return buffers_suffice(op) ? SIMNPU_OK : SIMNPU_TOO_SMALL;
}

const char *operator_type_name(enum simnpu_operator_type type)
{
    return types[type].name;
}

static uint64_t output_count(const struct simnpu_operator *op)
{
    switch (op->type) {
    case SIMNPU_CONV3X3:
        return (uint64_t)op->output_channels * op->side * op->side;
    case SIMNPU_DENSE:
        return op->output_channels;
    case SIMNPU_MAX_POOL:
        return input_count(op) / 4;
    default:
        return input_count(op);
    }
}

struct simnpu_operator_traits simnpu_operator_traits(const struct simnpu_operator *op)
{
    static const char *const parts[][2] = {
        [SIMNPU_CONV3X3] = {"convolution", "bias_add"},
        [SIMNPU_DENSE] = {"matmul", "bias_add"},
    };
    struct simnpu_operator_traits traits = {.type_name = types[op->type].name, .block_count = 1};

    if (op->type == SIMNPU_BUSY)
        return traits;
    traits.input_bytes = input_count(op) * sizeof(float);
    traits.output_bytes = output_count(op) * sizeof(float);
    if (op->type != SIMNPU_CONV3X3 && op->type != SIMNPU_DENSE)
        return traits;

    const uint64_t taps = op->type == SIMNPU_DENSE ? input_count(op) : UINT64_C(9) * op->channels;

    traits.weight_bytes = op->output_channels * (taps + 1) * sizeof(float);
    traits.block_count =
        op->output_channels < SIMNPU_MAX_BLOCKS ? op->output_channels : SIMNPU_MAX_BLOCKS;
    traits.is_hf32_eligible = op->core == SIMNPU_TENSOR_CORE;
    traits.parts = parts[op->type];
    traits.part_count = 2;
    return traits;
}

void operator_compute(const struct simnpu_operator *op)
{
    types[op->type].compute(op, op->input->data, op->output->data);
}
