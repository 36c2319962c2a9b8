#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

float output_value(int i)
{
    int corner = i / (side / 2) * 2 * side + i % (side / 2) * 2;

    return max(max(source[corner], source[corner + 1]),
               max(source[corner + side], source[corner + side + 1]));
}
