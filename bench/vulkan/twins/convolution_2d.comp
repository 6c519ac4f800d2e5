#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict readonly buffer Weights { float weights[]; };
layout(binding = 2) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { int width; int height; int radius; };

void main() {
  ivec2 p = ivec2(gl_GlobalInvocationID.xy);
  if (p.x >= width || p.y >= height) return;
  float sum = 0.0;
  uint tap = 0;
  for (int j = -radius; j <= radius; ++j) {
    int row = clamp(p.y + j, 0, height - 1) * width;
    for (int i = -radius; i <= radius; ++i) {
      sum = fma(source[row + clamp(p.x + i, 0, width - 1)], weights[tap++], sum);
    }
  }
  result[p.y * width + p.x] = sum;
}
