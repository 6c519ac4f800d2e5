#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer A { float a[]; };
layout(binding = 1) restrict readonly buffer B { float b[]; };
layout(binding = 2) restrict writeonly buffer C { float c[]; };
layout(push_constant) uniform Arguments { uint side; };

void main() {
  uvec2 p = gl_GlobalInvocationID.xy;
  if (p.x >= side || p.y >= side) return;
  float sum = 0.0;
  uint k = 0;
  for (; k + 4 <= side; k += 4) {
    [[unroll]] for (uint j = 0; j < 4; ++j) sum = fma(a[p.y * side + k + j], b[(k + j) * side + p.x], sum);
  }
  for (; k < side; ++k) sum = fma(a[p.y * side + k], b[k * side + p.x], sum);
  c[p.y * side + p.x] = sum;
}
