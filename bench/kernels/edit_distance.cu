// Each thread compares its own word with one query, both of at most 32 letters, in a row of local memory.
KERNEL edit_distance(INPUT(unsigned char) words, INPUT(unsigned char) query, OUTPUT(int) distances,
                     int length, int count) {
  int word = GLOBAL_X;
  if (word >= count) return;
  int row[33];
  for (int j = 0; j <= length; ++j) row[j] = j;
  for (int i = 0; i < length; ++i) {
    unsigned char letter = words[word * length + i];
    int diagonal = row[0];
    row[0] = i + 1;
    for (int j = 0; j < length; ++j) {
      int changed = diagonal + (letter != query[j]);
      diagonal = row[j + 1];
      row[j + 1] = min(changed, min(diagonal, row[j]) + 1);
    }
  }
  distances[word] = row[length];
}
