#version 450
#extension GL_GOOGLE_include_directive : require
#define HAS_WEIGHTS
#include "common.glsl"

float output_value(int i)
{
    int kernel = i / (side * side), y = i / side % side, x = i % side;
    float sum = bias[kernel];

    for (int channel = 0; channel < channels; channel++)
        for (int row = max(y - 1, 0); row <= min(y + 1, side - 1); row++)
            for (int column = max(x - 1, 0); column <= min(x + 1, side - 1); column++)
                sum += source[(channel * side + row) * side + column] *
                       weights[(kernel * channels + channel) * 9 + (row - y + 1) * 3 + column - x + 1];
    return sum;
}
