#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict writeonly buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint width; uint height; };

shared float tile[32][33];

void main() {
  uvec2 t = gl_LocalInvocationID.xy;
  uvec2 corner = gl_WorkGroupID.xy * 32;
  [[unroll]] for (uint j = 0; j < 32; j += 8) {
    tile[t.y + j][t.x] = source[(corner.y + t.y + j) * width + corner.x + t.x];
  }
  barrier();
  [[unroll]] for (uint j = 0; j < 32; j += 8) {
    result[(corner.x + t.y + j) * height + corner.y + t.x] = tile[t.x][t.y + j];
  }
}
