#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Source { int source[]; };
layout(binding = 1) restrict writeonly buffer Result { int result[]; };

shared int keys[256];

void main() {
  uint t = gl_LocalInvocationID.x;
  keys[t] = source[gl_GlobalInvocationID.x];
  barrier();
  [[unroll]] for (uint run = 2; run <= 256; run *= 2) {
    [[unroll]] for (uint reach = run / 2; reach > 0; reach /= 2) {
      uint partner = t ^ reach;
      if (partner > t) {
        int low = keys[t];
        int high = keys[partner];
        if ((low > high) == ((t & run) == 0)) {
          keys[t] = high;
          keys[partner] = low;
        }
      }
      barrier();
    }
  }
  result[gl_GlobalInvocationID.x] = keys[t];
}
