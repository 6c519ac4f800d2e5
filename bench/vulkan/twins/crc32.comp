#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Records { uint records[]; };
layout(binding = 1) restrict readonly buffer Remainders { uint remainders[]; };
layout(binding = 2) restrict writeonly buffer Sums { uint sums[]; };
layout(push_constant) uniform Arguments { uint words; };

shared uint table[256];

void main() {
  table[gl_LocalInvocationID.x] = remainders[gl_LocalInvocationID.x];
  barrier();
  uint record = gl_GlobalInvocationID.x;
  uint sum = 0xffffffffu;
  for (uint at = record * words, end = at + words; at < end; ++at) {
    sum ^= records[at];
    [[unroll]] for (int i = 0; i < 4; ++i) sum = table[sum & 255] ^ sum >> 8;
  }
  sums[record] = ~sum;
}
