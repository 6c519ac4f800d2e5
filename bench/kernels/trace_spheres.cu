// Casts a ray from the origin through each pixel, and lights the nearest sphere from above.
KERNEL trace_spheres(INPUT(float4) spheres, int count, OUTPUT(float) image, int side) {
  int column = GLOBAL_X;
  int row = GLOBAL_Y;
  if (column >= side || row >= side) return;
  float x = (float)column / side - 0.5f;
  float y = (float)row / side - 0.5f;
  float z = rsqrtf(x * x + y * y + 1.0f);
  x *= z;
  y *= z;
  float nearest = 1e30f;
  int hit = -1;
  for (int i = 0; i < count; ++i) {
    float4 s = spheres[i];
    float along = s.x * x + s.y * y + s.z * z;
    float inside = along * along - (s.x * s.x + s.y * s.y + s.z * s.z) + s.w * s.w;
    if (inside < 0.0f) continue;
    float distance = along - sqrtf(inside);
    if (distance < nearest) {
      nearest = distance;
      hit = i;
    }
  }
  float light = 0.1f;
  if (hit >= 0) light = 0.2f + fmaxf((nearest * y - spheres[hit].y) / spheres[hit].w, 0.0f);
  image[row * side + column] = light;
}
