// Normalises small planes, each by the statistics of its channel, and drops what is negative.
KERNEL batch_norm(GLOBAL const float* in, GLOBAL const float* means, GLOBAL const float* variances,
                  GLOBAL float* out, int area, int channels, int count) {
  int index = GLOBAL_X;
  if (index >= count) return;
  int channel = index / area % channels;
  out[index] = fmaxf((in[index] - means[channel]) / sqrtf(variances[channel] + 1e-5f), 0.0f);
}
