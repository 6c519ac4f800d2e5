#version 460

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer X { float x[]; };
layout(binding = 1) restrict buffer Y { float y[]; };
layout(push_constant) uniform Arguments { float a; uint count; };

void main() {
  uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  for (uint i = gl_GlobalInvocationID.x; i < count; i += stride) y[i] = fma(a, x[i], y[i]);
}
