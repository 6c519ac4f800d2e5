#version 460

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) restrict writeonly buffer Steps { int steps[]; };
layout(push_constant) uniform Arguments { uint side; int limit; };

void main() {
  uvec2 p = gl_GlobalInvocationID.xy;
  if (p.x >= side || p.y >= side) return;
  vec2 c = vec2(-2.0, -1.5) + 3.0 * vec2(p) / float(side);
  vec2 z = vec2(0.0);
  int taken = 0;
  for (; taken < limit; ++taken) {
    vec2 squares = z * z;
    if (squares.x + squares.y > 4.0) break;
    z = vec2(squares.x - squares.y + c.x, fma(z.x + z.x, z.y, c.y));
  }
  steps[p.y * side + p.x] = taken;
}
