#include "libs/curand/generator.h"

#include <algorithm>
#include <cstring>

#include "libs/curand/seeding.h"
#include "libs/curand/sobol.h"
#include "libs/curand/statuses.h"
#include "libs/curand/tables.h"
#include "libs/maths/staging.h"
#include "support/bits.h"

namespace anywarp::curand {
namespace {

void require_type(bool has_it, const char* what) {
  if (!has_it) throw_failure(type_error, fmt::format("this type of generator has no {}.", what));
}

template <typename T>
void append(std::vector<Wide>& memory, const std::vector<T>& states) {
  memory.resize(1 + divide_up(states.size() * sizeof(T), sizeof(Wide)));
  std::memcpy(&memory[1], states.data(), states.size() * sizeof(T));
}

template <typename T>
std::vector<T> sobol_states(Index dimensions, bool is_scrambled) {
  constexpr int bits = 8 * sizeof(T);
  std::vector<T> states;
  for (Index dimension = 0; dimension < dimensions; ++dimension) {
    const std::array<Wide, 65> wide = sobol_dimension(dimension, is_scrambled);
    for (int index = 0; index <= bits; ++index)
      states.push_back(wide[index < bits ? index : 64] >> (64 - bits));
  }
  return states;
}

Index philox_threads(const Draw& work) { return work.items * work.per_item / 4 + 2; }

}  // namespace

Generator::Generator(curandRngType type, bool is_on_host)
    : type_(type == CURAND_RNG_PSEUDO_DEFAULT  ? CURAND_RNG_PSEUDO_XORWOW
            : type == CURAND_RNG_QUASI_DEFAULT ? CURAND_RNG_QUASI_SOBOL32
                                               : type) {
  constexpr std::array pseudo = {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A,
                                 CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_PSEUDO_MT19937,
                                 CURAND_RNG_PSEUDO_PHILOX4_32_10};
  if (is_quasi() ? type_ > CURAND_RNG_QUASI_SCRAMBLED_SOBOL64 : std::ranges::count(pseudo, type_) == 0)
    throw_failure(type_error, fmt::format("there is no generator of type {}.", static_cast<int>(type)));
  if (!is_on_host) device_ = enter_context();
}

void Generator::set_seed(Wide seed) {
  require_type(!is_quasi(), "seed");
  seed_ = seed;
  is_started_ = false;
}

void Generator::set_offset(Wide offset) {
  require_type(type_ != CURAND_RNG_PSEUDO_MTGP32 && type_ != CURAND_RNG_PSEUDO_MT19937, "offset");
  offset_ = offset;
  is_started_ = false;
}

void Generator::set_ordering(curandOrdering ordering) {
  const bool is_pseudo = ordering >= CURAND_ORDERING_PSEUDO_BEST &&
                         ordering <= CURAND_ORDERING_PSEUDO_DYNAMIC &&
                         (ordering != CURAND_ORDERING_PSEUDO_SEEDED || type_ == CURAND_RNG_PSEUDO_XORWOW);
  require(is_quasi() ? ordering == CURAND_ORDERING_QUASI_DEFAULT : is_pseudo,
          "this generator has no such ordering");
  is_legacy_ = ordering == CURAND_ORDERING_PSEUDO_LEGACY;
  is_started_ = false;
}

void Generator::set_dimensions(Index dimensions) {
  require_type(is_quasi(), "dimensions");
  require(dimensions >= 1 && dimensions <= most_dimensions, "a Sobol sequence has 1 to 20,000 dimensions");
  dimensions_ = dimensions;
  is_started_ = false;
}

Source Generator::source() const {
  if (!is_quasi()) return type_ == CURAND_RNG_PSEUDO_MRG32K3A ? Source::Modular : Source::Plain;
  return type_ >= CURAND_RNG_QUASI_SOBOL64 ? Source::Quasi64 : Source::Quasi32;
}

Index Generator::sequences() const {
  if (type_ == CURAND_RNG_PSEUDO_MTGP32) return is_legacy_ ? 64 : 192;
  return is_quasi() ? dimensions_ : type_ == CURAND_RNG_PSEUDO_MRG32K3A && !is_legacy_ ? 81920 : 4096;
}

template <typename T>
Buffer Generator::keep(const std::vector<T>& values) const {
  if (device_) return upload(values);
  const auto copy = std::make_shared<std::vector<T>>(values);
  return {copy, copy->data()};
}

void Generator::start() {
  if (is_started_) return;
  const size_t old_size = initial_.size();
  initial_.assign(1, offset_);
  const bool is_scrambled =
      type_ == CURAND_RNG_QUASI_SCRAMBLED_SOBOL32 || type_ == CURAND_RNG_QUASI_SCRAMBLED_SOBOL64;
  if (type_ == CURAND_RNG_PSEUDO_XORWOW) append(initial_, seed_xorwow(seed_, offset_, sequences()));
  if (type_ == CURAND_RNG_PSEUDO_MRG32K3A) append(initial_, seed_mrg32k3a(seed_, offset_, sequences()));
  if (type_ == CURAND_RNG_PSEUDO_MTGP32) append(initial_, seed_mtgp32(seed_, sequences()));
  if (source() == Source::Quasi32) append(initial_, sobol_states<Word>(dimensions_, is_scrambled));
  if (source() == Source::Quasi64) append(initial_, sobol_states<Wide>(dimensions_, is_scrambled));
  if (type_ == CURAND_RNG_PSEUDO_MT19937) {
    std::seed_seq halves = {Word(seed_), Word(seed_ >> 32)};
    twister_ = std::make_shared<std::mt19937>(halves);
  }
  // A graph may have captured the memory's address.
  if (device_ && initial_.size() == old_size) {
    queue().copy(memory_.get(), initial_.data(), old_size * sizeof(Wide));
  } else {
    memory_ = keep(initial_);
  }
  is_started_ = true;
}

void Generator::draw_on_host(const Draw& work) {
  if (is_quasi()) {
    const auto one = source() == Source::Quasi32 ? draw_sobol<Word> : draw_sobol<Wide>;
    for (Index item = 0; item < work.items * work.threads; ++item)
      one(work, item % work.items, item / work.items);
    return;
  }
  const bool is_philox = type_ == CURAND_RNG_PSEUDO_PHILOX4_32_10;
  for (Index thread = 0; thread < (is_philox ? philox_threads(work) : work.threads); ++thread) {
    if (is_philox) draw_philox(work, thread);
    if (type_ == CURAND_RNG_PSEUDO_XORWOW) draw_in_turns<Xorwow>(work, thread);
    if (type_ == CURAND_RNG_PSEUDO_MRG32K3A) draw_in_turns<Mrg32k3a>(work, thread);
    if (type_ == CURAND_RNG_PSEUDO_MTGP32) draw_mtgp32(work, thread, 0, 1, [] {});
  }
}

void Generator::draw_on_device(const Draw& work) {
  Queue to = queue();
  if (is_quasi())
    return to.for_elements({"sobol", source() == Source::Quasi32 ? Type::I32 : Type::I64}, work.items,
                           work.threads, 1, work);
  if (type_ == CURAND_RNG_PSEUDO_MTGP32)
    return to.launch({"mtgp32", Type::I32}, work.threads, {Mtgp32::turn}, work);
  if (type_ == CURAND_RNG_PSEUDO_PHILOX4_32_10)
    return to.launch({"philox", Type::I32}, divide_up<Index>(philox_threads(work), 256), {256}, work);
  to.launch({source() == Source::Modular ? "mrg32k3a" : "xorwow", Type::I32}, work.threads / 64, {64}, work);
}

void Generator::draw(void* values, Index count, int bytes, int together) {
  if (count % (together * dimensions_) != 0) {
    throw_failure(length_not_multiple,
                  fmt::format("{} values were asked for, which must be a multiple of {}.", count,
                              together * dimensions_));
  }
  require(count == 0 || values != nullptr, "the output is null");
  start();
  auto* const words = static_cast<Word*>(values);
  const Index word_count = count * bytes / 4;
  if (twister_) {
    const auto fill = [=, twister = twister_](Word* into) {
      std::generate_n(into, word_count, std::ref(*twister));
    };
    if (!device_) return fill(words);
    Queue to = queue();
    return on_host(to, [=](Staging& staging) { fill(staging.open(Use::Write, words, word_count)); });
  }
  const int spacing = source() == Source::Modular || source() == Source::Quasi32 ? bytes / 4 : 1;
  const bool counts_words = type_ == CURAND_RNG_PSEUDO_PHILOX4_32_10 || type_ == CURAND_RNG_PSEUDO_MTGP32;
  const int per_item = together * bytes / 4 / spacing;
  const Index items = count / together / dimensions_;
  // Sequences that take turns walk all of the output, so the host's cache wants it in pieces.
  const bool is_cached = !is_quasi() && (!device_ || queue().shares_host_memory());
  const Index piece = is_cached ? std::max<Index>(1 << 17, 4 * sequences()) : unbounded;
  auto* const position = static_cast<Wide*>(memory_.get());
  for (Index first = 0; first < items; first += piece) {
    const Draw work = {words + first * per_item * spacing,
                       std::min(piece, items - first),
                       per_item,
                       spacing,
                       position,
                       position + 1,
                       sequences(),
                       seed_};
    const Advance advance = {position, static_cast<Wide>(work.items) * (counts_words ? per_item : 1)};
    if (device_) {
      draw_on_device(work);
      queue().launch({"advance", Type::I64}, 1, {1}, advance);
    } else {
      draw_on_host(work);
      *position += advance.steps;
    }
  }
}

template <Distribution distribution, typename T>
void Generator::shape_all(Shaping<T> work) {
  work.source = source();
  constexpr std::array stems = {"bits", "uniform", "normal", "poisson"};
  if (device_)
    return queue().for_elements({stems[static_cast<int>(distribution)], type_of(&work.mean)}, work.items, 1,
                                1, work);
  for (Index item = 0; item < work.items; ++item) shape<T, distribution>(work, item);
}

void Generator::bits(Word* values, Index count) {
  require_type(source() != Source::Quasi64, "32-bit results");
  draw(values, count, sizeof(Word));
  if (source() == Source::Modular) shape_all<Distribution::Bits, float>({values, count});
}

void Generator::bits(Wide* values, Index count) {
  require_type(source() == Source::Quasi64, "64-bit results");
  draw(values, count, sizeof(Wide));
}

void Generator::poisson(Word* values, Index count, double lambda) {
  require(lambda > 0, "lambda must be positive");
  if (!poisson_.contains(lambda)) {
    const PoissonSteps steps = poisson_steps(lambda);
    if (poisson_.size() == 64) poisson_.clear(), poisson_memory_.clear();
    poisson_[lambda] = {.table = poisson_memory_.emplace_back(keep(steps.last_words)).get(),
                        .first = steps.first,
                        .steps = static_cast<Word>(steps.last_words.size())};
  }
  Shaping<float> work = poisson_[lambda];
  work.values = values;
  work.items = count;
  draw(values, count, sizeof(Word));
  shape_all<Distribution::Poisson>(work);
}

template <typename T>
void Generator::uniform(T* values, Index count) {
  draw(values, count, sizeof(T));
  shape_all<Distribution::Uniform, T>({values, count});
}

template <typename T>
void Generator::normal(bool is_logarithm, T* values, Index count, T mean, T deviation) {
  // Pairs need an even count. NVIDIA's library insists only where its sequences take turns by items.
  const bool takes_pairs = type_ == CURAND_RNG_PSEUDO_XORWOW || type_ == CURAND_RNG_PSEUDO_MRG32K3A;
  const bool takes_quantiles = is_quasi() || (type_ == CURAND_RNG_PSEUDO_MTGP32 && sizeof(T) == 4);
  const Index single = takes_quantiles ? count : takes_pairs ? 0 : count % 2;
  draw(values, count, sizeof(T), takes_pairs ? 2 : 1);
  Shaping<T> work = {values, (count - single) / 2, {}, is_logarithm, mean, deviation};
  shape_all<Distribution::Normal>(work);
  if (single == 0) return;
  Buffer& table = quantiles_[sizeof(T) / 8];
  if (!table) {
    const std::vector<double> exact = quantile_coefficients();
    table = keep(std::vector<T>(exact.begin(), exact.end()));
  }
  work.values = values + count - single;
  work.items = single;
  work.table = table.get();
  shape_all<Distribution::Normal>(work);
}

template void Generator::uniform(float*, Index);
template void Generator::uniform(double*, Index);
template void Generator::normal(bool, float*, Index, float, float);
template void Generator::normal(bool, double*, Index, double, double);

}  // namespace anywarp::curand
