#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Arguments { uint count; };

shared float partial[256];

void main() {
  uint t = gl_LocalInvocationID.x;
  uint i = gl_GlobalInvocationID.x;
  partial[t] = i < count ? source[i] : 0.0;
  [[unroll]] for (uint reach = 128; reach > 0; reach >>= 1) {
    barrier();
    if (t < reach) partial[t] += partial[t + reach];
  }
  if (t == 0) sums[gl_WorkGroupID.x] = partial[0];
}
