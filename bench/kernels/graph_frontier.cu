// One level of a breadth-first search: the nodes at `level` mark their neighbours that have none yet.
KERNEL graph_frontier(GLOBAL const int* starts, GLOBAL const int* edges, GLOBAL const int* levels,
                      GLOBAL int* reached, int level, int count) {
  int node = GLOBAL_X;
  if (node >= count || levels[node] != level) return;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) {
    int neighbour = edges[edge];
    if (levels[neighbour] < 0) reached[neighbour] = 1;
  }
}
