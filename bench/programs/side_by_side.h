// For a program that times CUDA against plain C++ itself. runner/baselines.py reads its lines.

#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(cudaGetLastError()));
  std::exit(1);
}

struct Side {
  std::function<void()> run;
  std::function<void()> prepare = [] {};  // Before each run, and not timed.
};

// Prints each side's median seconds, and the title. They take turns, and a first round compiles the kernels.
inline void compare(const char* title, const Side& cuda, const Side& plain) {
  constexpr int rounds = 7;
  std::array<std::array<double, 1 + rounds>, 2> samples{};
  for (int round = 0; round <= rounds; ++round) {
    for (const int index : {0, 1}) {
      const Side& side = index == 0 ? cuda : plain;
      side.prepare();
      require(cudaDeviceSynchronize() == cudaSuccess, title);
      const auto start = std::chrono::steady_clock::now();
      side.run();
      require(cudaDeviceSynchronize() == cudaSuccess, title);
      samples[index][round] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  }
  for (auto& seconds : samples) {
    std::sort(seconds.begin() + 1, seconds.end());
    std::printf("%g ", seconds[1 + rounds / 2]);
  }
  std::printf("%s\n", title);
}
