// The median of 3 x 3 samples of 16 bits, by a partial sort of a small array. The edges are mirrored.
KERNEL median_filter(GLOBAL const unsigned short* in, GLOBAL unsigned short* out, int side) {
  int x = GLOBAL_X;
  int y = GLOBAL_Y;
  if (x >= side || y >= side) return;
  unsigned short window[9];
  for (int k = 0; k < 9; ++k) {
    int column = abs(x + k % 3 - 1);
    int row = abs(y + k / 3 - 1);
    if (column >= side) column = side - 2;
    if (row >= side) row = side - 2;
    window[k] = in[row * side + column];
  }
  for (int i = 0; i < 5; ++i) {
    for (int j = i + 1; j < 9; ++j) {
      if (window[j] < window[i]) {
        unsigned short less = window[j];
        window[j] = window[i];
        window[i] = less;
      }
    }
  }
  out[y * side + x] = window[4];
}
