// Thrust against the standard library on one thread, on the same words.

#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <numeric>
#include <random>
#include <vector>

#include "side_by_side.h"

int main() {
  using Words = std::vector<unsigned>;
  Words input(1 << 22);
  std::generate(input.begin(), input.end(), std::mt19937(1));
  Words expected(input.size());
  const thrust::device_vector<unsigned> source(input.begin(), input.end());
  thrust::device_vector<unsigned> result(input.size());
  const auto matches = [&] {
    Words found(input.size());
    thrust::copy(result.begin(), result.end(), found.begin());
    return found == expected;
  };

  const auto refill = [&] {
    cudaMemcpy(result.data().get(), input.data(), input.size() * sizeof input[0], cudaMemcpyDefault);
  };
  compare("Thrust sort", {[&] { thrust::sort(result.begin(), result.end()); }, refill},
          {[&] { std::sort(expected.begin(), expected.end()); }, [&] { expected = input; }});
  require(matches(), "The sort");

  compare("Thrust scan", {[&] { thrust::inclusive_scan(source.begin(), source.end(), result.begin()); }},
          {[&] { std::inclusive_scan(input.begin(), input.end(), expected.begin()); }});
  require(matches(), "The scan");

  std::array<volatile unsigned, 2> sums{};
  compare("Thrust reduce", {[&] { sums[0] = thrust::reduce(source.begin(), source.end()); }},
          {[&] { sums[1] = std::reduce(input.begin(), input.end()); }});
  require(sums[0] == sums[1], "The reduction");
}
