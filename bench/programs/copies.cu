// Large copies against memcpy between two ordinary buffers.

#include <cstring>
#include <numeric>
#include <vector>

#include "side_by_side.h"

int main() {
  constexpr size_t bytes = 256 << 20;
  std::vector<unsigned> source(bytes / sizeof(unsigned));
  std::iota(source.begin(), source.end(), 0);
  std::vector<unsigned> back(source.size());
  std::vector<unsigned> plain(source.size());
  std::array<void*, 2> device{};
  for (void*& buffer : device) require(cudaMalloc(&buffer, bytes) == cudaSuccess, "An allocation");

  const auto copy = [&](const char* title, void* to, const void* from) {
    compare(title, {[&] { cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }},
            {[&] { std::memcpy(plain.data(), source.data(), bytes); }});
  };
  copy("Copy to the device", device[0], source.data());
  copy("Copy within the device", device[1], device[0]);
  copy("Copy from the device", back.data(), device[1]);
  require(back == plain, "A copy");
}
