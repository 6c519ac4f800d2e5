#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Points { float points[]; };
layout(binding = 1) restrict readonly buffer Centres { float centres[]; };
layout(binding = 2) restrict writeonly buffer Labels { uint labels[]; };
layout(push_constant) uniform Arguments { uint count; uint centre_count; uint features; };

float with_feature(float squared, uint point, uint centre, uint k) {
  float difference = points[k * count + point] - centres[centre * features + k];
  return fma(difference, difference, squared);
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  float least = 1e30;
  uint label = 0;
  for (uint centre = 0; centre < centre_count; ++centre) {
    float squared = 0.0;
    uint k = 0;
    for (; k + 4 <= features; k += 4) {
      [[unroll]] for (uint j = 0; j < 4; ++j) squared = with_feature(squared, i, centre, k + j);
    }
    for (; k < features; ++k) squared = with_feature(squared, i, centre, k);
    label = squared < least ? centre : label;
    least = min(least, squared);
  }
  labels[i] = label;
}
