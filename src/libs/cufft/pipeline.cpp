#include "libs/cufft/pipeline.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "libs/maths/kernels/elementary.h"
#include "libs/maths/status.h"
#include "support/bits.h"

namespace anywarp::cufft {
namespace {

// A pass costs as much as its radix, so beyond this a convolution is cheaper.
constexpr Index largest_radix = 61;

// exp(-2 pi i k / n).
Complex<double> root(Index k, Index n) {
  return conjugate_if(true, turned(static_cast<double>(k % n) / static_cast<double>(n)));
}

struct Route {
  double cost = INFINITY;  // For each element, in about the time of a pass that only copies.
  std::vector<int> radices;
};

// The cheapest passes, or none if the length has a large prime. Adjacent threads share a vector of about 8
// lanes, so the order matters: a run or a span that does not fill vectors wastes them.
const Route& route_for(Index length, Index run, std::map<Index, Route>& known) {
  const auto [found, is_new] = known.try_emplace(length);
  Route& best = found->second;
  if (length == 1) best.cost = 0;
  for (int radix = 2; is_new && radix <= std::min(length, largest_radix); ++radix) {
    if (length % radix != 0 || (radix > largest_unrolled_radix && radix % 2 == 0)) continue;
    const Route& rest = route_for(length / radix, run * radix, known);
    const auto width = static_cast<double>(run == 1 ? length / radix : run);
    const double waste = std::fmod(width, 8) == 0 ? 1 : std::min(3.0, (8 * std::ceil(width / 8) + 4) / width);
    const double own = waste * (radix > largest_unrolled_radix ? radix / 3.0 : 1 + radix / 12.0);
    if (own + rest.cost >= best.cost) continue;
    best = {own + rest.cost, {radix}};
    best.radices.insert(best.radices.end(), rest.radices.begin(), rest.radices.end());
  }
  return best;
}

// The least length from `least` on that is a power of two times 1, 3, 5, 9 or 15.
Index quick_length(Index least) {
  Index best = unbounded;
  for (const Index odd : {1, 3, 5, 9, 15})
    best = std::min<Index>(best, odd * std::bit_ceil<uint64_t>(divide_up(least, odd)));
  return best;
}

// Gives the pass its tile, and returns its block. A processor's threads loop, which saves working out their
// places again. A GPU wants many threads instead, in the widest block that wastes few.
Dim3 cut(Pass& pass, Index width, bool is_on_host) {
  uint32_t x = is_on_host ? 16 : 64;
  while (x > 8 && align_up<Index>(width, x) > width + width / 8) x /= 2;
  x = std::min<uint64_t>(x, std::bit_ceil<uint64_t>(width));
  const Dim3 block = {x, (is_on_host ? 16 : 128) / x};
  pass.tile_width = is_on_host ? std::min<Index>(align_up<Index>(width, x), 256) : x;
  pass.tile_height = is_on_host ? align_up(256 / pass.tile_width, block.y) : block.y;
  return block;
}

}  // namespace

template <typename Value>
void* Pipeline::table(Index count, const Value& value) {
  if (!has_tables_) return nullptr;
  const auto fill = [&]<typename T>(T) {
    std::vector<Complex<T>> values(count);
    for (Index index = 0; index < count; ++index) {
      const Complex<double> exact = value(index);
      values[index] = {static_cast<T>(exact.real), static_cast<T>(exact.imaginary)};
    }
    return upload(values);
  };
  return tables_.emplace_back(precision_ == Type::F32 ? fill(float{}) : fill(double{})).get();
}

void Pipeline::add_axis(Index count, Index length, Index run, bool is_reversed) {
  largest_ = std::max(largest_, count * length * run);
  std::map<Index, Route> known;
  const std::vector<int>& radices = route_for(length, run, known).radices;
  if (radices.empty() && length > 1) return add_convolution(count, length, run);
  for (const int radix : radices) {
    const Index span = length / radix;
    const void* factors = table((radix - 1) * span + radix, [&](Index index) {
      const Index own = index - (radix - 1) * span;
      return own < 0 ? root((index / span + 1) * (index % span), length) : root(own, radix);
    });
    steps_.emplace_back(Pass{{.factors = factors, .is_backward = is_reversed}, count, span, run, radix});
    length = span;
    run *= radix;
  }
}

// Bluestein's method: a transform is a convolution with a chirp, between two multiplications by it.
void Pipeline::add_convolution(Index count, Index length, Index run) {
  const Index padded = quick_length(2 * length - 1);
  const auto chirp = [&](Index k) {
    return root(static_cast<Index>(__int128_t{k} * k % (2 * length)), 2 * length);
  };
  const void* factors = table(length, chirp);
  void* spectrum = table(padded, [&](Index k) {
    const Index distance = std::min(k, padded - k);
    return conjugate_if(true, chirp(distance)) * (distance < length ? 1 / static_cast<double>(padded) : 0);
  });
  if (has_tables_) {
    Pipeline once(precision_, true);
    once.add_complex({padded, 1, 1});
    run_aside([&](Queue& queue) {
      const Temporary work(queue, complex_type(), 2 * padded);
      once.run(queue, spectrum, spectrum, 1, false, {work.data().pointer, (work.data() + padded).pointer});
    });
  }
  add_resizing(count, length, padded, run, factors);
  add_axis(count, padded, run);
  add_resizing(count, padded, padded, run, spectrum);
  add_axis(count, padded, run, true);
  add_resizing(count, padded, length, run, factors);
}

Move& Pipeline::add_resizing(Index count, Index from_length, Index to_length, Index run,
                             const void* factors) {
  // The batch multiplies the last size, or the second where that is 0.
  const auto side = [&](Index length) {
    return run == 1 ? Move::Side{{1, length}, complex_type()}
                    : Move::Side{{1, run, 0, length * run}, complex_type()};
  };
  return std::get<Move>(steps_.emplace_back(
      Move{.buffers = {.factors = factors},
           .sizes = {run == 1 ? to_length : run, run == 1 ? count : to_length, 1, run == 1 ? 0 : count},
           .source = side(from_length),
           .destination = side(to_length),
           .limit = from_length,
           .axis = run == 1 ? 0 : 1}));
}

void Pipeline::add_complex(const Sizes& sizes, Index run) {
  Index count = sizes[0] * sizes[1] * sizes[2];
  for (const Index length : sizes) {
    add_axis(count /= length, length, run);
    run *= length;
  }
  result_bytes_ = run * facts(complex_type()).bytes;
}

void Pipeline::add_real(const Sizes& sizes, bool is_backward) {
  const Index length = sizes[0];
  const Index count = sizes[1] * sizes[2];
  const Index kept = length / 2 + 1;
  if (is_backward) add_complex({sizes[1], sizes[2], 1}, kept);
  if (length % 2 == 0) {
    if (!is_backward) add_axis(count, length / 2, 1);
    const void* factors = table(length / 2, [&](Index k) { return root(4 * k + length, 4 * length); });
    steps_.emplace_back(Halving{{.factors = factors}, count, length / 2});
    if (is_backward) add_axis(count, length / 2, 1);
  } else {
    Move& widening = add_resizing(count, is_backward ? kept : length, length, 1);
    widening.mirrors = is_backward;
    if (!is_backward) widening.source.type = precision_;
    add_axis(count, length, 1);
    Move& narrowing = add_resizing(count, length, is_backward ? length : kept, 1);
    if (is_backward) narrowing.destination.type = precision_;
  }
  if (!is_backward) add_complex({sizes[1], sizes[2], 1}, kept);
  if (is_backward) result_bytes_ = count * length * facts(precision_).bytes;
}

void Pipeline::launch(Queue& queue, Step step, const void* from, void* to, Index batch,
                      bool is_backward) const {
  Buffers& buffers = std::visit([](auto& each) -> Buffers& { return each.buffers; }, step);
  buffers = {from, to, buffers.factors, buffers.is_backward != is_backward};
  if (auto* pass = std::get_if<Pass>(&step)) {
    pass->count *= batch;
    const bool is_first = pass->run == 1;
    const Index width = is_first ? pass->span : pass->run;
    const Index height = pass->count * (is_first ? 1 : pass->span);
    if (height > INT32_MAX) unsupported("a transform of this size");
    const Dim3 block = cut(*pass, width, queue.shares_host_memory());
    const int radix = pass->radix > largest_unrolled_radix ? 0 : pass->radix;
    queue.launch({(is_first ? "first_pass_" : "later_pass_") + std::to_string(radix), precision_},
                 divide_up<Index>(width, pass->tile_width) * divide_up<Index>(height, pass->tile_height),
                 block, *pass);
  } else if (auto* halving = std::get_if<Halving>(&step)) {
    halving->count *= batch;
    queue.for_elements({"halve", precision_}, halving->half, halving->count, 1, *halving);
  } else {
    Move& move = std::get<Move>(step);
    move.sizes[move.sizes[3] == 0 ? 1 : 3] *= batch;
    const bool has_runs = move.source.strides[0] == 1 && move.destination.strides[0] == 1;
    queue.for_elements({has_runs ? "move_runs" : "move_apart", precision_}, move.sizes[0], move.sizes[1],
                       move.sizes[2] * std::max<Index>(move.sizes[3], 1), move);
  }
}

void Pipeline::run(Queue& queue, const void* from, void* to, Index batch, bool is_backward,
                   std::array<void*, 2> work, const Move* before, const Move* after) const {
  size_t left = steps_.size() + (before != nullptr ? 1 : 0) + (after != nullptr ? 1 : 0);
  // One step alone cannot work in place, and no step at all still has to copy.
  const bool ends_with_copy = left == 0 || (left == 1 && from == to);
  const auto take = [&](const Step& step) {
    void* const next = --left == 0 && !ends_with_copy ? to : work[left % 2];
    launch(queue, step, from, next, batch, is_backward);
    from = next;
  };
  if (before != nullptr) take(*before);
  for (const Step& step : steps_) take(step);
  if (after != nullptr) take(*after);
  if (ends_with_copy && from != to) queue.copy(to, from, result_bytes_ * batch);
}

}  // namespace anywarp::cufft
