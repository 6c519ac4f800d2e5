#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict readonly buffer Gain { float gain[]; };
layout(binding = 2) restrict readonly buffer Bias { float bias[]; };
layout(binding = 3) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint width; };

shared vec2 sums[256];  // Of the values, and of their squares.

void main() {
  uint t = gl_LocalInvocationID.x;
  uint row = gl_WorkGroupID.x * width;
  vec2 own = vec2(0.0);
  for (uint i = t; i < width; i += 256) {
    float x = source[row + i];
    own = vec2(own.x + x, fma(x, x, own.y));
  }
  sums[t] = own;
  [[unroll]] for (uint reach = 128; reach > 0; reach >>= 1) {
    barrier();
    if (t < reach) sums[t] += sums[t + reach];
  }
  barrier();
  vec2 means = sums[0] / float(width);
  float scale = inversesqrt(means.y - means.x * means.x + 1e-5);
  for (uint i = t; i < width; i += 256) {
    result[row + i] = fma((source[row + i] - means.x) * scale, gain[i], bias[i]);
  }
}
