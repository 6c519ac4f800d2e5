#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer A { float a[]; };
layout(binding = 1) restrict readonly buffer B { float b[]; };
layout(binding = 2) restrict writeonly buffer C { float c[]; };
layout(push_constant) uniform Arguments { uint side; };

shared float tile_a[16][16];
shared float tile_b[16][16];

void main() {
  uvec2 t = gl_LocalInvocationID.xy;
  uvec2 p = gl_GlobalInvocationID.xy;
  float sum = 0.0;
  for (uint start = 0; start < side; start += 16) {
    tile_a[t.y][t.x] = a[p.y * side + start + t.x];
    tile_b[t.y][t.x] = b[(start + t.y) * side + p.x];
    barrier();
    [[unroll]] for (uint k = 0; k < 16; ++k) sum = fma(tile_a[t.y][k], tile_b[k][t.x], sum);
    barrier();
  }
  c[p.y * side + p.x] = sum;
}
