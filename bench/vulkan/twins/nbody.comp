#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) restrict writeonly buffer Accelerations { vec4 accelerations[]; };
layout(push_constant) uniform Arguments { uint count; };

shared vec4 tile[256];

void main() {
  uint t = gl_LocalInvocationID.x;
  vec3 own = bodies[gl_GlobalInvocationID.x].xyz;
  vec3 sum = vec3(0.0);
  for (uint start = 0; start < count; start += 256) {
    tile[t] = bodies[start + t];
    barrier();
    for (uint first = 0; first < 256; first += 8) {
      [[unroll]] for (uint j = 0; j < 8; ++j) {
        vec4 other = tile[first + j];
        vec3 d = other.xyz - own;
        float closeness = inversesqrt(fma(d.x, d.x, fma(d.y, d.y, fma(d.z, d.z, 0.01))));
        sum = fma(d, vec3(other.w * closeness * closeness * closeness), sum);
      }
    }
    barrier();
  }
  accelerations[gl_GlobalInvocationID.x] = vec4(sum, 0.0);
}
