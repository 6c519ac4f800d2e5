#version 460

layout(local_size_x = 512) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint side; uint pooled_side; uint count; };

void main() {
  uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  for (uint index = gl_GlobalInvocationID.x; index < count; index += stride) {
    uint row = index / pooled_side;
    uint plane = row / pooled_side;
    uvec2 corner = 2 * uvec2(index - row * pooled_side, row - plane * pooled_side);
    uvec2 end = min(corner + 3, side);
    float largest = -1e30;
    for (uint y = corner.y; y < end.y; ++y) {
      for (uint x = corner.x; x < end.x; ++x) largest = max(largest, source[(plane * side + y) * side + x]);
    }
    result[index] = largest;
  }
}
