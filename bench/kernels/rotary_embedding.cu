// Turns each pair of a token's features by an angle from its position. A block for each token.
KERNEL rotary_embedding(INPUT(float) in, INPUT(int) positions, OUTPUT(float) out, int heads, int pairs) {
  int token = BLOCK_X;
  for (int i = THREAD_X; i < heads * pairs; i += BLOCK_WIDTH) {
    float angle = positions[token] * powf(10000.0f, -(float)(i % pairs) / pairs);
    size_t at = 2 * ((size_t)token * heads * pairs + i);
    out[at] = in[at] * cosf(angle) - in[at + 1] * sinf(angle);
    out[at + 1] = in[at] * sinf(angle) + in[at + 1] * cosf(angle);
  }
}
