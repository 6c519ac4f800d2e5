#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict readonly buffer Source { uint16_t source[]; };
layout(binding = 1) restrict writeonly buffer Result { uint16_t result[]; };
layout(push_constant) uniform Arguments { int side; };

void main() {
  ivec2 p = ivec2(gl_GlobalInvocationID.xy);
  if (p.x >= side || p.y >= side) return;
  uint window[9];
  [[unroll]] for (int k = 0; k < 9; ++k) {
    ivec2 at = abs(p + ivec2(k % 3 - 1, k / 3 - 1));
    at = mix(at, ivec2(side - 2), greaterThanEqual(at, ivec2(side)));
    window[k] = uint(source[at.y * side + at.x]);
  }
  [[unroll]] for (int i = 0; i < 5; ++i) {
    [[unroll]] for (int j = 1; j < 9; ++j) {
      if (j <= i) continue;  // Drivers unroll only loops with constant bounds.
      uint less = min(window[i], window[j]);
      window[j] = max(window[i], window[j]);
      window[i] = less;
    }
  }
  result[p.y * side + p.x] = uint16_t(window[4]);
}
