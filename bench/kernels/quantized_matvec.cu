// Weights of four bits, eight to a word, with a scale for each 32. A block of 64 threads for each row.
KERNEL quantized_matvec(INPUT(unsigned) weights, INPUT(float) scales, INPUT(float) x, OUTPUT(float) y,
                        int words) {
  SHARED float sums[64];
  int thread = THREAD_X;
  int row = BLOCK_X;
  float sum = 0.0f;
  for (int word = thread; word < words; word += 64) {
    unsigned packed = weights[row * words + word];
    float part = 0.0f;
    for (int i = 0; i < 8; ++i) part += ((int)(packed >> 4 * i & 15) - 8) * x[word * 8 + i];
    sum += part * scales[(row * words + word) / 4];
  }
  sums[thread] = sum;
  BARRIER();
  if (thread != 0) return;
  for (int i = 1; i < 64; ++i) sum += sums[i];
  y[row] = sum;
}
