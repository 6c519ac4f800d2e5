#pragma once

#include <optional>

#include "libs/cufft/pipeline.h"

namespace anywarp::cufft {

// Where a batch of signals lies, in elements.
struct Layout {
  Sizes strides;
  Index distance;
  bool operator==(const Layout&) const = default;
};

// What a program asks for, once checked.
struct Request {
  Sizes sizes = {1, 1, 1};
  int rank = 1;
  Index batch = 1;
  Type input_type = Type::C32;
  Type output_type = Type::C32;
  // Both or neither.
  std::optional<Layout> input;
  std::optional<Layout> output;
};

// These take a cufftType.
Type input_of(int transform);
Type output_of(int transform);

// The sizes and embeddings have the slowest dimension first.
Request make_request(std::vector<Index> sizes, const std::vector<Index>& input_embedding, Index input_stride,
                     Index input_distance, const std::vector<Index>& output_embedding, Index output_stride,
                     Index output_distance, Type input_type, Type output_type, Index batch);

inline Request simple(std::vector<Index> sizes, int transform, Index batch = 1) {
  return make_request(std::move(sizes), {}, 1, 0, {}, 1, 0, input_of(transform), output_of(transform), batch);
}

template <typename Integer>
Request many(int rank, const Integer* sizes, const Integer* input_embedding, Index input_stride,
             Index input_distance, const Integer* output_embedding, Index output_stride,
             Index output_distance, Type input_type, Type output_type, Index batch) {
  const auto list = [&](const Integer* first) {
    return first != nullptr && rank >= 1 && rank <= 3 ? std::vector<Index>(first, first + rank)
                                                      : std::vector<Index>();
  };
  return make_request(list(sizes), list(input_embedding), input_stride, input_distance,
                      list(output_embedding), output_stride, output_distance, input_type, output_type, batch);
}

// A request, made ready to run.
class Transform {
 public:
  Transform(const Request& request, bool has_tables);

  const Request& request() const { return request_; }
  size_t work_bytes() const;
  void run(Queue& queue, const void* input, void* output, bool is_backward, void* work) const;

 private:
  Layout layout(bool is_input, bool is_in_place) const;
  std::optional<Move> conversion(bool is_input, const Layout& given) const;

  Request request_;
  Pipeline pipeline_;
  Index run_ = 1;    // How many signals are interleaved in one member of the batch.
  Index chunk_ = 1;  // How many members go through the pipeline together.
};

}  // namespace anywarp::cufft
