#version 460

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Table { int table[]; };
layout(binding = 1) restrict readonly buffer Keys { int keys[]; };
layout(binding = 2) restrict writeonly buffer Places { uint places[]; };
layout(push_constant) uniform Arguments { uint entries; uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  int key = keys[i];
  uint low = 0;
  uint high = entries;
  while (low < high) {
    uint middle = (low + high) >> 1;
    bool is_above = table[middle] < key;
    low = is_above ? middle + 1 : low;
    high = is_above ? high : middle;
  }
  places[i] = low;
}
