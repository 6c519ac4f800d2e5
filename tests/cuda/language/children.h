#pragma once

// Kernels that launch kernels, and kernels that steer a graph.

#include <cuda_runtime_api.h>

// Sums 1 to `count` by halves, a grid for each, into sums[node].
void launch_tree_sum(unsigned* sums, unsigned count);
// Appends digits to `word` from a tail launch, from a child's own child and from named streams.
void launch_in_order(unsigned* word);
// Fills, copies and checks `data`, of 64 words, through requests from a kernel; then stores a status, a
// letter of the name of the next, and the size of a warp.
void launch_transfers(unsigned* data, int* statuses);
// Launches a child from each thread, which counts itself.
void launch_many(unsigned* count, unsigned threads);

// Adds `digit` to the end of `word`, and sets the condition to whether the word is still below `limit`.
void launch_step(unsigned* word, unsigned digit, cudaGraphConditionalHandle condition, unsigned limit,
                 cudaStream_t stream);
