#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

float output_value(int i)
{
    return max(source[i], 0.0);
}
