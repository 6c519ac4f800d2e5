#version 460

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer A { float a[]; };
layout(binding = 1) restrict readonly buffer B { float b[]; };
layout(binding = 2) restrict writeonly buffer Sum { float sum[]; };
layout(push_constant) uniform Arguments { uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) sum[i] = a[i] + b[i];
}
