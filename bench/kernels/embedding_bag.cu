// Sums the rows of a table that each bag names. A block has one bag, and a thread one column.
KERNEL embedding_bag(INPUT(float) table, INPUT(int) starts, INPUT(int) rows, OUTPUT(float) sums, int width) {
  int bag = BLOCK_X;
  for (int column = THREAD_X; column < width; column += BLOCK_WIDTH) {
    float sum = 0.0f;
    for (int k = starts[bag]; k < starts[bag + 1]; ++k) sum += table[rows[k] * width + column];
    sums[bag * width + column] = sum;
  }
}
