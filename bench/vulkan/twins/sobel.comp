#version 460
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer Source { uint8_t source[]; };
layout(binding = 1) restrict writeonly buffer Result { uint8_t result[]; };
layout(push_constant) uniform Arguments { int width; int height; };

int at(int i) { return int(uint(source[i])); }

void main() {
  ivec2 p = ivec2(gl_GlobalInvocationID.xy);
  if (p.x < 1 || p.y < 1 || p.x >= width - 1 || p.y >= height - 1) return;
  int i = p.y * width + p.x;
  int falling = at(i + width + 1) - at(i - width - 1);
  int rising = at(i - width + 1) - at(i + width - 1);
  int across = falling + rising + 2 * (at(i + 1) - at(i - 1));
  int down = falling - rising + 2 * (at(i + width) - at(i - width));
  result[i] = uint8_t(uint(min(abs(across) + abs(down), 255)));
}
