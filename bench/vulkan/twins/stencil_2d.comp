#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint width; uint height; };

void main() {
  uvec2 p = gl_GlobalInvocationID.xy;
  if (p.x - 1 >= width - 2 || p.y - 1 >= height - 2) return;
  uint i = p.y * width + p.x;
  result[i] = 0.25 * (source[i - 1] + source[i + 1] + source[i - width] + source[i + width]);
}
