// Each thread takes one edge, and merges the sorted neighbours of its two ends to count those that they
// share.
KERNEL count_triangles(GLOBAL const int* starts, GLOBAL const int* sources, GLOBAL const int* targets,
                       GLOBAL int* counts, int edges) {
  int edge = GLOBAL_X;
  if (edge >= edges) return;
  int i = starts[sources[edge]], i_end = starts[sources[edge] + 1];
  int j = starts[targets[edge]], j_end = starts[targets[edge] + 1];
  int shared = 0;
  while (i < i_end && j < j_end) {
    int left = targets[i];
    int right = targets[j];
    shared += left == right;
    i += left <= right;
    j += right <= left;
  }
  counts[edge] = shared;
}
