#version 460

layout(local_size_x = 256) in;
layout(binding = 0) restrict buffer Positions { vec4 positions[]; };
layout(binding = 1) restrict readonly buffer Velocities { vec4 velocities[]; };
layout(push_constant) uniform Arguments { float seconds; uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  vec3 p = fma(velocities[i].xyz, vec3(seconds), positions[i].xyz);
  positions[i].xyz = vec3(p.x, max(p.y, 0.0), p.z);
}
