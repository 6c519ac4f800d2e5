// Counts the primes below its argument. Each rank tests its share of the numbers on its device.

#include <mpi.h>

#include <cstdio>
#include <cstdlib>

namespace {

__device__ int found;

__global__ void count_primes(int first, int step, int limit) {
  const int number = first + step * (blockIdx.x * blockDim.x + threadIdx.x);
  bool is_prime = number < limit;
  for (int divisor = 2; is_prime && divisor * divisor <= number; ++divisor) is_prime = number % divisor != 0;
  const int in_block = __syncthreads_count(is_prime);
  if (threadIdx.x == 0) atomicAdd(&found, in_block);
}

}  // namespace

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int limit = std::atoi(arguments[1]);

  MPI_Barrier(MPI_COMM_WORLD);  // So that all compile the kernel at the same time.
  count_primes<<<limit / ranks / 128 + 1, 128>>>(2 + rank, ranks, limit);
  int own = 0;
  if (cudaMemcpyFromSymbol(&own, found, sizeof own) != cudaSuccess) MPI_Abort(MPI_COMM_WORLD, 1);

  int total = 0;
  MPI_Reduce(&own, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%d ranks found %d primes\n", ranks, total);
  MPI_Finalize();
}
