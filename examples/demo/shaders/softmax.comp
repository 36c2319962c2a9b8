#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

float output_value(int i)
{
    float sum = 0.0;

    for (int k = 0; k < channels * side * side; k++)
        sum += exp(source[k] - source[i]);
    return 1.0 / sum;
}
