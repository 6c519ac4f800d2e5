#version 460
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Bytes { uint8_t bytes[]; };
layout(binding = 1) restrict buffer Bins { int bins[]; };
layout(push_constant) uniform Arguments { uint count; };

shared int counts[256];

void main() {
  uint t = gl_LocalInvocationID.x;
  uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  counts[t] = 0;
  barrier();
  for (uint i = gl_GlobalInvocationID.x; i < count; i += stride) atomicAdd(counts[uint(bytes[i])], 1);
  barrier();
  atomicAdd(bins[t], counts[t]);
}
