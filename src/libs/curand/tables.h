#pragma once

#include <vector>

#include "libs/curand/kernels/distributions.h"

struct curandDiscreteDistribution_st;

// The tables that distributions look their values up in.

namespace anywarp::curand {

std::vector<double> quantile_coefficients();

// As Shaping takes them. Their number is a power of two.
struct PoissonSteps {
  Word first;
  std::vector<Word> last_words;
};

PoissonSteps poisson_steps(double lambda);

// In the device's memory, as the device API's curand_discrete reads it.
curandDiscreteDistribution_st* create_poisson(double lambda);
void destroy_distribution(curandDiscreteDistribution_st* distribution);

}  // namespace anywarp::curand
