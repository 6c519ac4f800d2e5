// Stockham's transform of 512 complex numbers by each block of 256 threads.
KERNEL fft_shared(INPUT(float2) in, INPUT(float2) roots, OUTPUT(float2) out) {
  SHARED float2 points[512];
  int thread = THREAD_X;
  int first = BLOCK_X * 512;
  float2 a = in[first + thread];
  float2 b = in[first + thread + 256];
  for (int span = 1; span < 512; span *= 2) {
    int k = thread & (span - 1);
    float2 w = roots[k * (256 / span)];
    float real = b.x * w.x - b.y * w.y;
    float imaginary = b.x * w.y + b.y * w.x;
    points[2 * thread - k] = make_float2(a.x + real, a.y + imaginary);
    points[2 * thread - k + span] = make_float2(a.x - real, a.y - imaginary);
    BARRIER();
    a = points[thread];
    b = points[thread + 256];
    BARRIER();
  }
  out[first + thread] = a;
  out[first + thread + 256] = b;
}
