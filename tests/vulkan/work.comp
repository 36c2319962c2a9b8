#version 450
// Steps a generator `rounds` times: work that the compiler cannot shorten, with a checkable result.
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint increment = 1;
layout(push_constant) uniform Work { uint rounds; };
layout(binding = 0) buffer Words { uint words[]; };

void main()
{
    uint word = words[gl_GlobalInvocationID.x];

    for (uint i = 0; i < rounds; i++)
        word = (word ^ word >> 15) * 1664525u + increment;
    words[gl_GlobalInvocationID.x] = word;
}
