#include "libs/curand/tables.h"

#include <curand.h>
#include <curand_discrete.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <numbers>
#include <numeric>

#include "libs/curand/statuses.h"
#include "libs/maths/queue.h"

namespace anywarp::curand {
namespace {

using namespace maths;

// The probabilities of the values from `first` on. Those left out are together less likely than any word.
struct Chances {
  Word first;
  std::vector<double> of;
};

Chances poisson_chances(double lambda, double most) {
  if (!(lambda > 0 && lambda <= most))
    refuse("lambda is {}, but must be above 0 and at most {}.", lambda, most);
  const double reach = 8 * std::sqrt(lambda) + 16;
  const auto first = static_cast<Word>(std::max(0.0, lambda - reach));
  const auto mode = static_cast<size_t>(lambda) - first;
  std::vector<double> of(static_cast<size_t>(lambda + reach) - first);
  of[mode] = 1;
  for (size_t at = mode + 1; at < of.size(); ++at)
    of[at] = of[at - 1] * lambda / static_cast<double>(first + at);
  for (size_t at = mode; at > 0; --at) of[at - 1] = of[at] * static_cast<double>(first + at) / lambda;
  const double total = std::reduce(of.begin(), of.end());
  for (double& chance : of) chance /= total;
  return {first, std::move(of)};
}

struct Distributions {
  std::mutex mutex;
  std::map<void*, std::vector<Buffer>> memory;
};

Distributions& distributions() {
  static auto* const instance = new Distributions;
  return *instance;
}

}  // namespace

std::vector<double> quantile_coefficients() {
  std::vector<double> coefficients(quantile_terms);
  for (int node = 0; node < quantile_terms; ++node) {
    const double angle = std::numbers::pi * (node + 0.5) / quantile_terms;
    const double p = std::exp(-std::exp(std::lerp(quantile_low, quantile_high, (1 + std::cos(angle)) / 2)));
    double distance = 0;
    for (int power = 3; power > -56; --power)
      distance += std::ldexp(std::erfc(distance / std::numbers::sqrt2) / 2 > p ? 1 : -1, power);
    for (int term = 0; term < quantile_terms; ++term)
      coefficients[term] += distance * std::cos(term * angle) * 2 / quantile_terms;
  }
  return coefficients;
}

PoissonSteps poisson_steps(double lambda) {
  const auto [first, chances] = poisson_chances(lambda, 4e9);
  std::vector<Word> last_words(std::bit_ceil(chances.size()), UINT32_MAX);
  double sum = 0;
  size_t skipped = 0;  // Values that not even the word 0 gives.
  for (size_t at = 0; at + 1 < chances.size(); ++at) {
    const double words = std::round((sum += chances[at]) * 0x1p32);
    if (words < 1) {
      ++skipped;
    } else {
      last_words[at - skipped] = static_cast<Word>(std::min(words - 1, 0x1p32 - 1));
    }
  }
  return {first + static_cast<Word>(skipped), std::move(last_words)};
}

// Walker's aliases: each of the equal slots holds its own value up to a bound, and another's after it.
curandDiscreteDistribution_st* create_poisson(double lambda) {
  auto [first, shares] = poisson_chances(lambda, 400000);
  const auto count = static_cast<Word>(shares.size());
  // A uniform value of exactly 1 selects one slot more.
  std::vector<double> bounds(count + 1);
  std::vector<Word> aliases(count + 1, static_cast<Word>(lambda) - first);
  std::vector<Word> poor;
  std::vector<Word> rich;
  for (Word slot = 0; slot < count; ++slot) ((shares[slot] *= count) < 1 ? poor : rich).push_back(slot);
  while (!poor.empty() && !rich.empty()) {
    const Word slot = poor.back();
    poor.pop_back();
    aliases[slot] = rich.back();
    shares[rich.back()] -= 1 - shares[slot];
    if (shares[rich.back()] >= 1) continue;
    poor.push_back(rich.back());
    rich.pop_back();
  }
  for (Word slot = 0; slot < count; ++slot) bounds[slot] = (slot + shares[slot]) / count;

  std::vector<Buffer> memory;
  const auto keep = [&]<typename T>(const std::vector<T>& values) {
    return static_cast<T*>(memory.emplace_back(upload(values)).get());
  };
  auto* histogram = keep(std::vector{curandHistogramM2_st{.V = keep(bounds), .K = keep(aliases)}});
  auto* shifted = keep(
      std::vector{curandDistributionM2Shift_st{.histogram = histogram, .shift = first, .length = count}});
  auto* result = keep(std::vector{curandDiscreteDistribution_st{
      .M2 = shifted, .stddev = std::sqrt(lambda), .mean = lambda, .method = CURAND_M2}});
  const std::scoped_lock guard(distributions().mutex);
  distributions().memory[result] = std::move(memory);
  return result;
}

void destroy_distribution(curandDiscreteDistribution_st* distribution) {
  const std::scoped_lock guard(distributions().mutex);
  if (distributions().memory.erase(distribution) == 0)
    throw_failure({&Statuses::not_initialized}, "there is no such distribution.");
}

}  // namespace anywarp::curand
