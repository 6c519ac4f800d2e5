#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(binding = 0) restrict readonly buffer Weights { uint weights[]; };
layout(binding = 1) restrict readonly buffer Scales { float scales[]; };
layout(binding = 2) restrict readonly buffer X { vec4 x[]; };
layout(binding = 3) restrict writeonly buffer Y { float y[]; };
layout(push_constant) uniform Arguments { uint words; };

shared float sums[64];

void main() {
  uint t = gl_LocalInvocationID.x;
  uint first = gl_WorkGroupID.x * words;
  float sum = 0.0;
  for (uint word = t; word < words; word += 64) {
    uvec4 nibbles = uvec4(weights[first + word]) >> uvec4(0, 4, 8, 12);
    float part = dot(vec4(nibbles & 15) - 8.0, x[2 * word]) + dot(vec4(nibbles >> 16 & 15) - 8.0, x[2 * word + 1]);
    sum = fma(part, scales[(first + word) / 4], sum);
  }
  sums[t] = sum;
  barrier();
  if (t != 0) return;
  [[unroll]] for (uint i = 1; i < 64; ++i) sum += sums[i];
  y[gl_WorkGroupID.x] = sum;
}
