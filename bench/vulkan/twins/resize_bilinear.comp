#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) restrict readonly buffer Source { uint8_t source[]; };
layout(binding = 1) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint source_side; uint side; float ratio; };

vec3 pixel(uint x, uint y) {
  uint at = (y * source_side + x) * 3;
  return vec3(uint(source[at]), uint(source[at + 1]), uint(source[at + 2]));
}

void main() {
  uvec2 p = gl_GlobalInvocationID.xy;
  if (p.x >= side || p.y >= side) return;
  vec2 from = vec2(p) * ratio;
  uvec2 low = uvec2(from);
  uvec2 high = min(low + 1, source_side - 1);
  vec2 weight = from - vec2(low);
  vec3 upper = mix(pixel(low.x, low.y), pixel(high.x, low.y), weight.x);
  vec3 lower = mix(pixel(low.x, high.y), pixel(high.x, high.y), weight.x);
  vec3 colour = mix(upper, lower, weight.y) * (1.0 / 255.0);
  [[unroll]] for (uint c = 0; c < 3; ++c) result[(c * side + p.y) * side + p.x] = colour[c];
}
