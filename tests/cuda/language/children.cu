#include "cuda/language/children.h"

__global__ void add_halves(unsigned* sums, unsigned node) {
  sums[node] = sums[2 * node] + sums[2 * node + 1];
}

__global__ void tree_sum(unsigned* sums, unsigned node, unsigned first, unsigned count) {
  if (count == 1) {
    sums[node] = first;
    return;
  }
  add_halves<<<1, 1, 0, cudaStreamTailLaunch>>>(sums, node);
  tree_sum<<<1, 1, 0, cudaStreamFireAndForget>>>(sums, 2 * node, first, count / 2);
  tree_sum<<<1, 1, 0, cudaStreamFireAndForget>>>(sums, 2 * node + 1, first + count / 2, count - count / 2);
}

struct Digit {
  char padding;
  double value;
};

__global__ void append(unsigned* word, Digit digit, bool has_child) {
  *word = *word * 10 + static_cast<unsigned>(digit.value);
  if (has_child) append<<<1, 1>>>(word, {0, digit.value + 1}, false);
}

__global__ void in_order(unsigned* word) {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t event = nullptr;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(word, {0, 4}, false);
  append<<<1, 1, 0, first>>>(word, {0, 1}, true);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
  append<<<1, 1, 0, second>>>(word, {0, 3}, false);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

__global__ void increment(unsigned* data) { atomicAdd(&data[threadIdx.x], 1); }

__global__ void transfers(unsigned* data, int* statuses) {
  cudaMemsetAsync(data, 1, 32 * sizeof(unsigned));
  increment<<<1, 32>>>(data);
  cudaMemcpyAsync(data + 32, data, 32 * sizeof(unsigned), cudaMemcpyDeviceToDevice);
  increment<<<1, 2000>>>(data);
  statuses[0] = cudaGetLastError();
  statuses[1] = cudaGetErrorName(cudaGetLastError())[4];
  cudaDeviceGetAttribute(&statuses[2], cudaDevAttrWarpSize, 0);
}

__global__ void many(unsigned* count) { increment<<<1, 1>>>(count); }

__global__ void step(unsigned* word, unsigned digit, cudaGraphConditionalHandle condition, unsigned limit) {
  *word = *word * 10 + digit;
  if (condition != 0) cudaGraphSetConditional(condition, *word < limit);
}

void launch_tree_sum(unsigned* sums, unsigned count) { tree_sum<<<1, 1>>>(sums, 1, 1, count); }
void launch_in_order(unsigned* word) { in_order<<<1, 1>>>(word); }
void launch_transfers(unsigned* data, int* statuses) { transfers<<<1, 1>>>(data, statuses); }
void launch_many(unsigned* count, unsigned threads) { many<<<threads / 100, 100>>>(count); }

void launch_step(unsigned* word, unsigned digit, cudaGraphConditionalHandle condition, unsigned limit,
                 cudaStream_t stream) {
  step<<<1, 1, 0, stream>>>(word, digit, condition, limit);
}
