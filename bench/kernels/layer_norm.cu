// A block of 256 threads for each row.
KERNEL layer_norm(INPUT(float) in, INPUT(float) gain, INPUT(float) bias, OUTPUT(float) out, int width) {
  SHARED float sums[256];
  SHARED float squares[256];
  int thread = THREAD_X;
  size_t row = (size_t)BLOCK_X * width;
  float sum = 0.0f;
  float square = 0.0f;
  for (int i = thread; i < width; i += BLOCK_WIDTH) {
    sum += in[row + i];
    square += in[row + i] * in[row + i];
  }
  sums[thread] = sum;
  squares[thread] = square;
  for (int reach = BLOCK_WIDTH / 2; reach > 0; reach >>= 1) {
    BARRIER();
    if (thread < reach) {
      sums[thread] += sums[thread + reach];
      squares[thread] += squares[thread + reach];
    }
  }
  BARRIER();
  float mean = sums[0] / width;
  float scale = rsqrtf(squares[0] / width - mean * mean + 1e-5f);
  for (int i = thread; i < width; i += BLOCK_WIDTH)
    out[row + i] = (in[row + i] - mean) * scale * gain[i] + bias[i];
}
