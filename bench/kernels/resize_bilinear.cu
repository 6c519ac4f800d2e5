// Prepares a picture for a network: interleaved bytes in, three planes of floats out.
KERNEL resize_bilinear(INPUT(unsigned char) in, int in_side, OUTPUT(float) out, int out_side, float ratio) {
  int x = GLOBAL_X;
  int y = GLOBAL_Y;
  if (x >= out_side || y >= out_side) return;
  float from_x = x * ratio;
  float from_y = y * ratio;
  int left = (int)from_x;
  int top = (int)from_y;
  int right = min(left + 1, in_side - 1);
  int bottom = min(top + 1, in_side - 1);
  float across = from_x - left;
  float down = from_y - top;
  for (int c = 0; c < 3; ++c) {
    float upper =
        in[(top * in_side + left) * 3 + c] * (1.0f - across) + in[(top * in_side + right) * 3 + c] * across;
    float lower = in[(bottom * in_side + left) * 3 + c] * (1.0f - across) +
                  in[(bottom * in_side + right) * 3 + c] * across;
    out[(c * out_side + y) * out_side + x] = (upper * (1.0f - down) + lower * down) * (1.0f / 255.0f);
  }
}
