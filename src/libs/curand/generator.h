#pragma once

#include <curand.h>

#include <map>
#include <optional>
#include <random>

#include "libs/curand/kernels/distributions.h"
#include "libs/maths/queue.h"

namespace anywarp::curand {

using namespace maths;

// Draws words, and then shapes them into values. One for the host needs no device.
class Generator {
 public:
  Generator(curandRngType type, bool is_on_host);

  void set_stream(CUstream_st* stream) { stream_ = stream; }
  // Each of these starts the sequence again.
  void set_seed(Wide seed);
  void set_offset(Wide offset);
  void set_ordering(curandOrdering ordering);
  void set_dimensions(Index dimensions);
  // Makes the states, if no draw has since the last of those.
  void start();

  void bits(Word* values, Index count);
  void bits(Wide* values, Index count);
  void poisson(Word* values, Index count, double lambda);
  // For float and double.
  template <typename T>
  void uniform(T* values, Index count);
  template <typename T>
  void normal(bool is_logarithm, T* values, Index count, T mean, T deviation);

 private:
  Queue queue() const { return {*device_, stream_}; }
  bool is_quasi() const { return type_ >= CURAND_RNG_QUASI_DEFAULT; }
  Source source() const;
  Index sequences() const;
  template <typename T>
  Buffer keep(const std::vector<T>& values) const;
  // Fills `count` values of `bytes` each with their words, in items of `together` values.
  void draw(void* values, Index count, int bytes, int together = 1);
  void draw_on_host(const Draw& work);
  void draw_on_device(const Draw& work);
  template <Distribution distribution, typename T>
  void shape_all(Shaping<T> work);

  curandRngType type_;
  std::optional<int> device_;
  CUstream_st* stream_ = nullptr;
  Wide seed_ = 0;
  Wide offset_ = 0;
  bool is_legacy_ = false;
  Index dimensions_ = 1;

  bool is_started_ = false;
  std::vector<Wide> initial_;  // The position, and then the states.
  Buffer memory_;              // The same as they are now.
  std::shared_ptr<std::mt19937> twister_;
  Buffer quantiles_[2];
  std::map<double, Shaping<float>> poisson_;
  std::vector<Buffer> poisson_memory_;
};

}  // namespace anywarp::curand

struct curandGenerator_st : anywarp::curand::Generator {
  using Generator::Generator;
};
