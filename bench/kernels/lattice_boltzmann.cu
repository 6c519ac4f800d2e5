// One step of D2Q9 on a torus: each cell pulls nine populations from its neighbours, and relaxes them.
KERNEL lattice_boltzmann(INPUT(float) in, OUTPUT(float) out, int side, float rate) {
  int x = GLOBAL_X;
  int y = GLOBAL_Y;
  if (x >= side || y >= side) return;
  float f[9];
  float density = 0.0f;
  float u = 0.0f;
  float v = 0.0f;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    int dx = k % 3 - 1;
    int dy = k / 3 - 1;
    f[k] = in[(k * side + (y - dy + side) % side) * side + (x - dx + side) % side];
    density += f[k];
    u += dx * f[k];
    v += dy * f[k];
  }
  u /= density;
  v /= density;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    float along = 3.0f * ((k % 3 - 1) * u + (k / 3 - 1) * v);
    float weight = (k % 3 == 1 ? 4.0f : 1.0f) * (k / 3 == 1 ? 4.0f : 1.0f) / 36.0f;
    float rest = weight * density * (1.0f + along + 0.5f * along * along - 1.5f * (u * u + v * v));
    out[(k * side + y) * side + x] = f[k] + rate * (rest - f[k]);
  }
}
