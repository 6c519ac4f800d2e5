#include "libs/cufft/transform.h"

#include <cufft.h>

#include <algorithm>

#include "libs/cufft/statuses.h"
#include "support/bits.h"

namespace anywarp::cufft {
namespace {

// On the host the work buffers stay in the cache. On a GPU they need only be large enough to fill it.
constexpr Index host_chunk_bytes = 512 << 10;
constexpr Index device_chunk_bytes = 32 << 20;

std::pair<Type, Type> types_of(int transform) {
  using enum Type;
  switch (transform) {
    case CUFFT_R2C: return {F32, C32};
    case CUFFT_C2R: return {C32, F32};
    case CUFFT_C2C: return {C32, C32};
    case CUFFT_D2Z: return {F64, C64};
    case CUFFT_Z2D: return {C64, F64};
    case CUFFT_Z2Z: return {C64, C64};
    default: throw_failure(invalid_type, fmt::format("there is no transform of type {:#x}.", transform));
  }
}

Type precision_of(Type type) { return facts(facts(type).real).arithmetic; }

Layout layout_of(const Sizes& sizes, Index stride = 1) {
  return {{stride, stride * sizes[0], stride * sizes[0] * sizes[1]}, stride * sizes[0] * sizes[1] * sizes[2]};
}

// Of the input or the output. A real signal's spectrum is symmetric, and only half of it is stored.
Sizes stored_sizes(const Request& request, bool is_input) {
  Sizes sizes = request.sizes;
  if (request.input_type != request.output_type &&
      is_complex(is_input ? request.input_type : request.output_type))
    sizes[0] = sizes[0] / 2 + 1;
  return sizes;
}

// Whether they put each element of a signal in the same place.
bool agree(const Layout& one, const Layout& other, const Sizes& sizes) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > 1 && one.strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

}  // namespace

Type input_of(int transform) { return types_of(transform).first; }
Type output_of(int transform) { return types_of(transform).second; }

Request make_request(std::vector<Index> sizes, const std::vector<Index>& input_embedding, Index input_stride,
                     Index input_distance, const std::vector<Index>& output_embedding, Index output_stride,
                     Index output_distance, Type input_type, Type output_type, Index batch) {
  double volume = static_cast<double>(batch);
  for (const Index size : sizes) volume *= static_cast<double>(size);
  if (sizes.empty() || std::ranges::min(sizes) < 1 || batch < 1 || volume > 0x1p48)
    throw_failure(invalid_size,
                  "a transform has one to three sizes and a batch, all positive and within reason.");
  if (facts(input_type).real != facts(output_type).real ||
      (!is_complex(input_type) && !is_complex(output_type)) || precision_of(input_type) == Type::I32)
    throw_failure(invalid_type,
                  "a transform's two types must have one precision, and one or both be complex.");
  Request request = {.rank = static_cast<int>(sizes.size()),
                     .batch = batch,
                     .input_type = input_type,
                     .output_type = output_type};
  std::ranges::reverse_copy(sizes, request.sizes.begin());
  if (input_embedding.empty() && output_embedding.empty()) return request;

  const auto embedded = [&](bool is_input, const std::vector<Index>& embedding, Index stride,
                            Index distance) {
    Sizes outer = stored_sizes(request, is_input);
    if (embedding.empty()) return layout_of(outer);
    // The slowest dimension's own size sets no stride.
    std::reverse_copy(embedding.begin() + 1, embedding.end(), outer.begin());
    const Sizes least = stored_sizes(request, is_input);
    if (stride < 1 || distance < 0 || outer[0] < least[0] || outer[1] < least[1])
      throw_failure(invalid_size,
                    "a stride must be positive, and an embedding at least as large as its signal.");
    return Layout{layout_of(outer, stride).strides, distance};
  };
  request.input = embedded(true, input_embedding, input_stride, input_distance);
  request.output = embedded(false, output_embedding, output_stride, output_distance);
  return request;
}

Transform::Transform(const Request& request, bool has_tables)
    : request_(request), pipeline_(precision_of(request.input_type), has_tables) {
  const auto is_interleaved = [&](const std::optional<Layout>& given) {
    return given && given->distance == 1 &&
           agree(*given, layout_of(request.sizes, request.batch), request.sizes);
  };
  if (request.input_type != request.output_type) {
    pipeline_.add_real(request.sizes, is_complex(request.input_type));
  } else if (request.input_type == pipeline_.complex_type() && is_interleaved(request.input) &&
             is_interleaved(request.output)) {
    run_ = request.batch;
    pipeline_.add_complex(request.sizes, run_);
  } else {
    pipeline_.add_complex(request.sizes);
  }
  // In place, a chunk must not overwrite a later one's input.
  const auto is_apart = [&](bool is_input) {
    const Layout given = layout(is_input, true);
    const Sizes sizes = stored_sizes(request, is_input);
    Index last = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * given.strides[axis];
    return last < given.distance;
  };
  const bool may_chunk = is_apart(true) && is_apart(false) &&
                         layout(false, true).distance * facts(request.output_type).bytes <=
                             layout(true, true).distance * facts(request.input_type).bytes;
  const Index chunk_bytes =
      Queue(enter_context(), nullptr).shares_host_memory() ? host_chunk_bytes : device_chunk_bytes;
  const Index members = request.batch / run_;
  const Index member_bytes = pipeline_.largest() * facts(pipeline_.complex_type()).bytes;
  chunk_ = may_chunk ? divide_up(members, divide_up(members, std::max<Index>(chunk_bytes / member_bytes, 1)))
                     : members;
}

size_t Transform::work_bytes() const {
  return 2 * align_up<size_t>(chunk_ * pipeline_.largest() * facts(pipeline_.complex_type()).bytes, 256);
}

Layout Transform::layout(bool is_input, bool is_in_place) const {
  if (request_.input) return is_input ? *request_.input : *request_.output;
  Sizes sizes = stored_sizes(request_, is_input);
  // In place, real rows are padded to the length of the complex ones.
  if (is_in_place && !is_complex(is_input ? request_.input_type : request_.output_type))
    sizes[0] = sizes[0] / 2 * 2 + 2;
  return layout_of(sizes);
}

std::optional<Move> Transform::conversion(bool is_input, const Layout& given) const {
  const Type type = is_input ? request_.input_type : request_.output_type;
  const Sizes sizes = stored_sizes(request_, is_input);
  const Layout plain = layout_of(sizes);
  const bool is_plain =
      agree(given, plain, sizes) && (request_.batch == 1 || given.distance == plain.distance);
  if (run_ > 1 || (is_plain && type == facts(type).arithmetic)) return std::nullopt;
  const auto side = [](const Layout& of, Type holding) {
    return Move::Side{{of.strides[0], of.strides[1], of.strides[2], of.distance}, holding};
  };
  Move move = {.sizes = {sizes[0], sizes[1], sizes[2], 1},
               .source = side(given, type),
               .destination = side(plain, facts(type).arithmetic)};
  if (sizes[1] * sizes[2] == 1) {  // The batch then fills the blocks.
    move.sizes[3] = 0;
    for (Move::Side* each : {&move.source, &move.destination}) each->strides[1] = each->strides[3];
  }
  if (!is_input) std::swap(move.source, move.destination);
  return move;
}

void Transform::run(Queue& queue, const void* input, void* output, bool is_backward, void* work) const {
  const Layout from = layout(true, input == output);
  const Layout to = layout(false, input == output);
  const std::optional<Move> before = conversion(true, from);
  const std::optional<Move> after = conversion(false, to);
  const Index members = request_.batch / run_;
  for (Index first = 0; first < members; first += chunk_) {
    pipeline_.run(queue, (Data(input, request_.input_type) + first * from.distance).pointer,
                  (Data(output, request_.output_type) + first * to.distance).pointer,
                  std::min(chunk_, members - first), is_backward,
                  {work, static_cast<char*>(work) + work_bytes() / 2}, before ? &*before : nullptr,
                  after ? &*after : nullptr);
  }
}

}  // namespace anywarp::cufft
