#version 460

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Points { float points[]; };
layout(binding = 1) restrict readonly buffer Centres { float centres[]; };
layout(binding = 2) restrict writeonly buffer Labels { uint labels[]; };
layout(push_constant) uniform Arguments { uint count; uint centre_count; uint features; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  float least = 1e30;
  uint label = 0;
  for (uint centre = 0; centre < centre_count; ++centre) {
    float squared = 0.0;
    for (uint k = 0; k < features; ++k) {
      float difference = points[k * count + i] - centres[centre * features + k];
      squared = fma(difference, difference, squared);
    }
    label = squared < least ? centre : label;
    least = min(least, squared);
  }
  labels[i] = label;
}
