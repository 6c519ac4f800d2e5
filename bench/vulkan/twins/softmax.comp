#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 128) in;
layout(binding = 0) restrict readonly buffer Source { float source[]; };
layout(binding = 1) restrict buffer Result { float result[]; };
layout(push_constant) uniform Arguments { uint width; };

shared float scratch[128];

void main() {
  uint t = gl_LocalInvocationID.x;
  uint row = gl_WorkGroupID.x * width;

  float largest = -1e30;
  for (uint i = t; i < width; i += 128) largest = max(largest, source[row + i]);
  scratch[t] = largest;
  barrier();
  [[unroll]] for (uint reach = 64; reach > 0; reach /= 2) {
    if (t < reach) scratch[t] = max(scratch[t], scratch[t + reach]);
    barrier();
  }
  largest = scratch[0];
  barrier();

  float sum = 0.0;
  for (uint i = t; i < width; i += 128) {
    float weight = exp(source[row + i] - largest);
    result[row + i] = weight;
    sum += weight;
  }
  scratch[t] = sum;
  barrier();
  [[unroll]] for (uint reach = 64; reach > 0; reach /= 2) {
    if (t < reach) scratch[t] += scratch[t + reach];
    barrier();
  }
  float scale = 1.0 / scratch[0];
  for (uint i = t; i < width; i += 128) result[row + i] *= scale;
}
