// Windows of 3 x 3 at a stride of 2, over planes. As in the learning frameworks, one index is taken apart.
KERNEL max_pool(GLOBAL const float* in, GLOBAL float* out, int side, int pooled_side, int count) {
  for (int index = GLOBAL_X; index < count; index += GLOBAL_WIDTH) {
    int left = index % pooled_side * 2;
    int top = index / pooled_side % pooled_side * 2;
    GLOBAL const float* plane = in + index / pooled_side / pooled_side * side * side;
    float largest = -1e30f;
    for (int y = top; y < min(top + 3, side); ++y) {
      for (int x = left; x < min(left + 3, side); ++x) largest = fmaxf(largest, plane[y * side + x]);
    }
    out[index] = largest;
  }
}
