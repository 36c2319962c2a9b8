// One invocation computes one output value. `channels` and `side` are the input's.
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { int channels, side, output_count; };
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };
#ifdef HAS_WEIGHTS
layout(binding = 2) readonly buffer Weights { float weights[]; };
layout(binding = 3) readonly buffer Bias { float bias[]; };
#endif

float output_value(int i);

void main()
{
    int i = int(gl_GlobalInvocationID.x);

    if (i < output_count)
        result[i] = output_value(i);
}
