#version 450
#extension GL_GOOGLE_include_directive : require
#define HAS_WEIGHTS
#include "common.glsl"

float output_value(int i)
{
    int count = channels * side * side;
    float sum = bias[i];

    for (int k = 0; k < count; k++)
        sum += weights[i * count + k] * source[k];
    return sum;
}
