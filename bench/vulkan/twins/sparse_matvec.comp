#version 460

layout(local_size_x = 128) in;
layout(binding = 0) restrict readonly buffer Starts { uint starts[]; };
layout(binding = 1) restrict readonly buffer Columns { uint columns[]; };
layout(binding = 2) restrict readonly buffer Values { float values[]; };
layout(binding = 3) restrict readonly buffer X { float x[]; };
layout(binding = 4) restrict writeonly buffer Y { float y[]; };
layout(push_constant) uniform Arguments { uint rows; };

void main() {
  uint row = gl_GlobalInvocationID.x;
  if (row >= rows) return;
  float sum = 0.0;
  for (uint k = starts[row], end = starts[row + 1]; k < end; ++k) sum = fma(values[k], x[columns[k]], sum);
  y[row] = sum;
}
