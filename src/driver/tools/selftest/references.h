#pragma once

#include <span>

#include "driver/tools/selftest/checks.h"

namespace anywarp::selftest {

struct Check {
  const char* kernel;
  // Fills in what the kernel must give, from zeros.
  void (*expect)(Word seed, std::span<Word> results);
  double error = 0;  // If this is not zero, the results are floats that may be that far out.
};

std::span<const Check> checks();

}  // namespace anywarp::selftest
