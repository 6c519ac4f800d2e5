#version 460

layout(local_size_x = 512) in;
layout(binding = 0) restrict readonly buffer Starts { uint starts[]; };
layout(binding = 1) restrict readonly buffer Edges { uint edges[]; };
layout(binding = 2) restrict readonly buffer Levels { int levels[]; };
layout(binding = 3) restrict writeonly buffer Reached { int reached[]; };
layout(push_constant) uniform Arguments { int level; uint count; };

void main() {
  uint node = gl_GlobalInvocationID.x;
  if (node >= count || levels[node] != level) return;
  for (uint edge = starts[node], end = starts[node + 1]; edge < end; ++edge) {
    uint neighbour = edges[edge];
    if (levels[neighbour] < 0) reached[neighbour] = 1;
  }
}
