// One step of the Adam optimiser, in place.
KERNEL adam_step(INPUT(float) gradients, OUTPUT(float) means, OUTPUT(float) squares, OUTPUT(float) weights,
                 float rate, int count) {
  int i = GLOBAL_X;
  if (i >= count) return;
  float gradient = gradients[i];
  means[i] = 0.9f * means[i] + 0.1f * gradient;
  squares[i] = 0.999f * squares[i] + 0.001f * gradient * gradient;
  weights[i] -= rate * means[i] / (sqrtf(squares[i]) + 1e-8f);
}
