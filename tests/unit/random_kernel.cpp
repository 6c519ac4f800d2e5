#include "unit/random_kernel.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <random>

#include "ir/builder.h"
#include "support/bits.h"

namespace anywarp::test {
namespace {

using ir::i32;
using ir::i64;
using ir::Op;
using ir::Space;
using ir::Value;

// The memory is a table that is only read, counters that only atomics change, and planes in which each
// thread owns one element.
constexpr uint32_t table_bytes = 16384;
constexpr uint32_t counter_bytes = 64;
constexpr uint32_t lock_offset =
    table_bytes - 8;  // A lock and the word that it guards, past all that is read.
constexpr uint32_t max_threads = 320;
constexpr uint32_t plane_bytes = max_threads * 32;
constexpr uint32_t plane_count = 8;
constexpr uint32_t local_bytes = 32;
// Shared memory has a word for each thread to show to the others, and then a record that it keeps to itself.
constexpr uint32_t record_bytes = 20;

class Generator {
 public:
  Generator(RandomKernel& kernel, uint64_t seed)
      : kernel_(kernel),
        graph_(kernel.graph),
        random_(seed),
        builder_(graph_.function, graph_.function.body) {}

  void run(bool waits) {
    kernel_.block =
        pick<Dim3>({{1}, {5}, {32}, {64}, {70}, {128}, {16, 4}, {32, 2, 2}, {3, 5, 2}, {1, 40}, {13, 3}});
    kernel_.grid = {2};
    kernel_.memory.resize((table_bytes + counter_bytes + plane_count * plane_bytes) / 8);
    for (uint64_t& word : kernel_.memory) word = random_();
    ir::Function& function = graph_.function;
    function.name = "random";
    function.parameter_bytes = 8;
    function.shared_bytes = (4 + record_bytes) * kernel_.block.volume();
    function.local_bytes = local_bytes;
    function.variables.assign(variable_count, i32);
    varying_percent_ = pick<unsigned>({0, 10, 50, 90});
    barrier_percent_ = pick<unsigned>({0, 0, 20});
    if (waits) {
      warp_percent_ = pick<unsigned>({0, 10, 25, 25});
      lock_percent_ = warp_percent_ == 0 ? 15 : pick<unsigned>({0, 0, 8, 15});
      keeps_warps_whole_ = chance(20);
      group_lanes_ = pick<uint32_t>({32, 32, 8});
      kernel_.memory[lock_offset / 8] = 0;
    }
    for (Plane& plane : planes_) {
      plane = {pick({ir::i8, ir::i16, i32, i32, i64}), pick<uint32_t>({1, 1, 2, 4}), 0};
      plane.count = std::min(plane.count, 16 / plane.type.bytes());
      plane.stride = std::min(32U, plane.bytes() * pick<uint32_t>({1, 1, 1, 2, 3}));
    }

    const uint32_t last = 2 + below(12);
    const uint32_t bare_exit = last + 1;
    while (graph_.add_node() != bare_exit) {
    }
    start();
    for (uint32_t node = 1; node < last; ++node) {
      enter(node);
      for (unsigned count = below(5); count != 0; --count) statement();
      const Value test = condition();
      ir::Node& end = graph_.nodes[node_];
      const uint32_t ahead = chance(60) ? node + 1 : node + 1 + below(last - node);
      const uint32_t other = chance(35) ? refuel(1 + below(node), last) : node + 1 + below(bare_exit - node);
      if (chance(15)) {
        end.jump(ahead);
      } else if (chance(50)) {
        end.branch(test, ahead, other);
      } else {
        end.branch(test, other, ahead);
      }
    }
    builder_.move_to(graph_.nodes[last].code);
    Value digest = constant(0);
    for (uint32_t variable = 0; variable < variable_count; ++variable) {
      digest = builder_.add(builder_.mul(digest, constant(31)), builder_.get(variable));
    }
    builder_.store(own_element(0, 4), digest, {});
  }

 private:
  // Variables that start uniform, that follow the thread's id in steps, and that hold anything.
  static constexpr uint32_t uniform = 0, stepped = 3, mixed = 6, fuel = 9, variable_count = 10;

  struct Plane {
    ir::Type type;
    uint32_t count = 1;
    uint32_t stride = 0;

    uint32_t bytes() const { return type.bytes() * count; }
  };

  uint32_t below(uint32_t limit) { return random_() % limit; }
  bool chance(unsigned percent) { return below(100) < percent; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Value constant(uint32_t bits) { return builder_.constant(i32, bits); }
  Value read(uint32_t group) { return builder_.get(group + below(3)); }
  Value any() { return read(3 * below(3)); }
  Value small_uniform() {
    return chance(50) ? constant(below(40)) : builder_.bit_and(read(uniform), constant(63));
  }
  Value thread() { return builder_.linear_thread_id(); }

  Value global_thread() {
    const Value first = builder_.mul(builder_.geometry(Op::BlockId, 0), constant(kernel_.block.volume()));
    return builder_.add(first, thread());
  }

  Value address(uint64_t offset, Value index, uint32_t stride, bool is_signed = false) {
    const Value base = builder_.load(i64, constant(0), {.space = Space::Parameter});
    const Value scaled = builder_.apply_constant(Op::Mul, builder_.resize(i64, index, is_signed), stride);
    return builder_.apply_constant(Op::Add, builder_.add(base, scaled), offset);
  }

  Value own_element(uint32_t plane, uint32_t stride) {
    return address(table_bytes + counter_bytes + plane * plane_bytes, global_thread(), stride, chance(50));
  }

  Value own_shared() { return builder_.mul(thread(), constant(4)); }

  Value own_record() {
    return builder_.apply_constant(Op::Add, builder_.mul(thread(), constant(record_bytes)),
                                   4 * kernel_.block.volume());
  }

  void start() {
    builder_.move_to(graph_.nodes[0].code);
    for (uint32_t i = 0; i < 3; ++i) {
      builder_.set(uniform + i, builder_.add(builder_.geometry(Op::BlockId, 0), constant(below(100))));
      builder_.set(stepped + i, i == 0 ? builder_.geometry(Op::ThreadId, 0) : global_thread());
      builder_.set(mixed + i, builder_.load(i32, address(i * 1024, global_thread(), 4), {}));
    }
    builder_.set(fuel, constant(6));
    builder_.store(own_shared(), any(), {.space = Space::Shared});
    for (uint32_t offset = 0; offset < local_bytes; offset += 4) {
      builder_.store(constant(offset), any(), {.space = Space::Local});
    }
    for (uint32_t offset = 0; has_records_ && offset < record_bytes; offset += 4)
      builder_.store(builder_.apply_constant(Op::Add, own_record(), offset), any(), {.space = Space::Shared});
    graph_.nodes[0].jump(1);
  }

  // A node that leads back to `target` while fuel lasts.
  uint32_t refuel(uint32_t target, uint32_t last) {
    const uint32_t node = graph_.add_node();
    builder_.move_to(graph_.nodes[node].code);
    const Value left = builder_.sub(builder_.get(fuel), constant(1));
    builder_.set(fuel, left);
    graph_.nodes[node].branch(builder_.apply(Op::LessS, {constant(0), left}), target, last);
    return node;
  }

  Value condition() {
    if (!chance(varying_percent_)) return builder_.apply_constant(Op::LessU, small_uniform(), 24);
    if (keeps_warps_whole_)
      return builder_.apply_constant(Op::Equal, builder_.apply_constant(Op::ShrU, thread(), 5), below(2));
    if (chance(40)) return builder_.apply_constant(Op::LessS, read(mixed), 0);
    ir::Values operands = {read(stepped), small_uniform()};
    if (chance(20)) operands[0] = retile(operands[0]);
    if (chance(20)) operands[0] = builder_.mul(operands[0], constant(pick<uint32_t>({2, 4, UINT32_MAX})));
    if (chance(20)) {
      const bool is_signed = chance(50);
      operands[0] = builder_.sub(operands[0], constant(pick<uint32_t>({0, 9, 0x8000'0009})));
      for (Value& each : operands) each = builder_.resize(i64, each, is_signed);
    }
    if (chance(50)) std::swap(operands[0], operands[1]);
    return builder_.apply(
        pick({Op::LessS, Op::LessU, Op::LessEqualS, Op::LessEqualU, Op::Equal, Op::NotEqual}), operands);
  }

  Value arithmetic(Value left, Value right) {
    if (builder_.type(left) == i32 && chance(3)) return builder_.apply(Op::DotBytes, {left, right});
    const Op op = pick({Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::ShrU,
                        Op::ShrS, Op::MinS, Op::MaxS, Op::MinU, Op::DivU, Op::RemU, Op::DivS, Op::RemS,
                        Op::MulHighS, Op::MulHighU});
    if (op >= Op::DivS && op <= Op::RemU) {
      right = builder_.apply_constant(Op::Add, builder_.apply_constant(Op::And, right, 0xffff), 1);
    }
    return builder_.apply(op, {left, right});
  }

  Value operand(Value otherwise) {
    if (chance(50)) return otherwise;
    return builder_.constant_like(otherwise, chance(50) ? below(40) : (uint64_t{1} << below(33)) - below(2));
  }

  void absorb(const ir::Values& values) {
    const uint32_t variable = mixed + below(3);
    for (Value value : values) {
      if (builder_.type(value) == i64)
        value = builder_.add(value, builder_.apply_constant(Op::ShrU, value, 32));
      const Value scaled = builder_.mul(builder_.get(variable), constant(0x9e37'79b1));
      builder_.set(variable, builder_.add(scaled, builder_.resize(i32, value, chance(50))));
    }
  }

  void access(Value place, const Plane& shape, Space space, unsigned write_percent = 60) {
    if (!chance(write_percent)) {
      return absorb(builder_.emit(Op::Load, std::vector(shape.count, shape.type), {place}, {.space = space}));
    }
    ir::Values operands = {place};
    while (operands.size() <= shape.count) operands.push_back(builder_.resize(shape.type, any(), true));
    builder_.emit(Op::Store, {}, operands, {.space = space});
  }

  // As the channels of a pixel are, at any address.
  void absorb_bytes(Value start) {
    for (uint32_t offset = 1 + below(6); offset-- != 0;)
      absorb({builder_.load(ir::i8, builder_.apply_constant(Op::Add, start, offset), {})});
  }

  void read_table() {
    const Plane& shape = planes_[below(plane_count)];
    Value index = chance(70) ? read(stepped) : any();
    if (chance(40)) index = retile(chance(50) ? thread() : index);
    if (chance(30)) index = builder_.sub(small_uniform(), index);
    const bool is_signed = chance(50);
    // An index that wraps within the table's range, as an 8-bit one does, is not contiguous.
    index = chance(30) ? builder_.resize(ir::i8, index)
            : is_signed
                ? builder_.apply(Op::MaxS, {builder_.apply_constant(Op::MinS, index, 127), constant(-100)})
                : builder_.bit_and(index, constant(255));
    if (chance(30))
      return access_fields(address(table_bytes / 4, index, 8 * (1 + below(3)), is_signed), 64, false);
    if (chance(10)) return absorb_bytes(address(table_bytes / 2 + below(4), index, 1 + below(5), is_signed));
    access(address(table_bytes / 2, index, shape.stride, is_signed), shape, Space::Global, 0);
  }

  // As a structure's fields are: one by one, in any order, and perhaps with another access between two.
  void access_fields(Value start, uint32_t bytes, bool may_write, Space space = Space::Global) {
    const Plane shape{pick({ir::i8, ir::i16, i32, bytes % 8 == 0 ? i64 : i32})};
    std::vector<uint32_t> fields(std::min(bytes / shape.bytes(), 2 + below(8)));
    std::iota(fields.begin(), fields.end(), 0);
    if (chance(30)) std::ranges::reverse(fields);
    const unsigned write_percent = may_write ? pick<unsigned>({0, 100, 100, 50}) : 0;
    for (const uint32_t field : fields) {
      const uint32_t offset = (chance(10) ? below(fields.size()) : field) * shape.bytes();
      access(builder_.apply_constant(Op::Add, start, offset), shape, space, write_percent);
    }
  }

  // An index that is taken apart into a row and a column, which are put together with another pitch.
  Value retile(Value index) {
    if (chance(20)) index = builder_.sub(constant(100), index);
    const Value width = chance(50) ? constant(4 << below(3))
                                   : builder_.add(small_uniform(), constant(pick<uint32_t>({1, 64})));
    const bool is_signed = chance(50);
    const Value row = builder_.apply(is_signed ? Op::DivS : Op::DivU, {index, width});
    const Value column = builder_.apply(is_signed ? Op::RemS : Op::RemU, {index, width});
    return chance(20) ? row : builder_.add(builder_.mul(row, small_uniform()), column);
  }

  void access_local() {
    const Plane& shape = planes_[below(plane_count)];
    const Value offset =
        builder_.bit_and(builder_.mul(any(), constant(shape.bytes())), constant(local_bytes - 1));
    access(offset, shape, Space::Local);
  }

  void access_generic() {
    const auto generic = [&](Value offset, Space space) {
      return builder_.emit_value(Op::ToGeneric, i64, {offset}, {.space = space});
    };
    const Value near = builder_.select(condition(), generic(own_shared(), Space::Shared),
                                       generic(constant(4 * below(local_bytes / 4)), Space::Local));
    access(builder_.select(condition(), near, own_element(0, 4)), {i32}, Space::Generic);
  }

  // Barriers come in pairs, so every thread that has not exited is in the same phase.
  void exchange() {
    builder_.store(own_shared(), any(), {.space = Space::Shared});
    builder_.emit(Op::Barrier, {}, {});
    const Value other = builder_.apply_constant(Op::RemU, any(), kernel_.block.volume());
    absorb({builder_.load(i32, builder_.mul(other, constant(4)), {.space = Space::Shared})});
    if (summing_)
      return absorb({builder_.emit_value(Op::BarrierSum, i32, {builder_.bit_and(any(), constant(1))})});
    builder_.emit(Op::Barrier, {}, {});
  }

  void enter(uint32_t node) { builder_.move_to(graph_.nodes[node_ = node].code); }

  // Every thread's operations alternate in kind, so its nth pairs with the nth of the others in its group.
  void shuffle() {
    const Value first = builder_.bit_and(thread(), constant(32 - group_lanes_));
    const Value members = builder_.apply(Op::Shl, {constant(low_bits(group_lanes_)), first});
    const Value present =
        builder_.resize(i32, builder_.emit_value(Op::Ballot, i64, {builder_.boolean(true), members}));
    const Value wanted = chance(30) ? builder_.bit_xor(thread(), constant(below(32))) : any();
    const Value source = builder_.bit_or(first, builder_.bit_and(wanted, constant(group_lanes_ - 1)));
    const Value taken = builder_.emit_value(Op::Shuffle, i32, {any(), source, members});
    const Value votes = builder_.resize(i32, builder_.emit_value(Op::Ballot, i64, {condition(), members}));
    const Value is_there = builder_.bit_and(builder_.apply(Op::ShrU, {present, source}), constant(1));
    absorb({builder_.mul(taken, is_there), builder_.bit_and(votes, members)});
  }

  void add_under_lock() {
    const uint32_t spin = graph_.add_node();
    const uint32_t held = graph_.add_node();
    const auto word = [&](uint32_t index) { return address(lock_offset, constant(index), 4); };
    graph_.nodes[node_].jump(spin);
    enter(spin);
    const ir::Attributes take{
        .order = ir::Order::Acquire, .scope = ir::Scope::Device, .atomic = ir::AtomicOp::Exchange};
    const Value old = builder_.emit_value(Op::Atomic, i32, {word(0), constant(1)}, take);
    graph_.nodes[spin].branch(builder_.apply_constant(Op::Equal, old, 0), held, spin);
    enter(held);
    const Value before =
        builder_.load(i32, word(1), {.order = ir::Order::Relaxed, .scope = ir::Scope::Device});
    builder_.store(word(1), builder_.add(before, any()), {});
    builder_.store(word(0), constant(0), {.order = ir::Order::Release, .scope = ir::Scope::Device});
  }

  void statement() {
    if (warp_percent_ != 0 && chance(warp_percent_)) return shuffle();
    if (lock_percent_ != 0 && chance(lock_percent_)) return add_under_lock();
    if (chance(barrier_percent_)) return exchange();
    switch (below(10)) {
      case 0: return builder_.set(uniform + below(3), arithmetic(read(uniform), operand(read(uniform))));
      case 1: {
        const uint32_t variable = stepped + below(3);
        return builder_.set(variable, builder_.add(builder_.get(variable), small_uniform()));
      }
      case 2: return builder_.set(stepped + below(3), arithmetic(read(stepped), operand(small_uniform())));
      case 3:
        return builder_.set(mixed + below(3), arithmetic(arithmetic(any(), operand(any())), operand(any())));
      case 4: {
        const Value wide =
            builder_.add(builder_.apply_constant(Op::Shl, builder_.resize(i64, any()), below(40)),
                         builder_.resize(i64, any(), chance(50)));
        return absorb({arithmetic(wide, operand(builder_.resize(i64, any())))});
      }
      case 5: return read_table();
      case 6:
        if (has_records_ && chance(50)) return access_fields(own_record(), record_bytes, true, Space::Shared);
        return chance(30) ? access_generic() : access_local();
      case 7: {
        const Value counter =
            address(table_bytes, builder_.bit_and(any(), constant(counter_bytes / 4 - 1)), 4);
        builder_.emit(Op::Atomic, {i32}, {counter, any()},
                      {.order = ir::Order::Relaxed, .scope = ir::Scope::Device});
        return;
      }
      default: {
        const uint32_t plane = 1 + below(plane_count - 1);
        const uint32_t stride = planes_[plane].stride;
        if (stride % 8 == 0 && chance(50)) return access_fields(own_element(plane, stride), stride, true);
        return access(own_element(plane, planes_[plane].stride), planes_[plane], Space::Global);
      }
    }
  }

  RandomKernel& kernel_;
  ir::Graph& graph_;
  std::mt19937_64 random_;
  ir::Builder builder_;
  std::array<Plane, plane_count> planes_;
  unsigned varying_percent_ = 0;
  unsigned barrier_percent_ = 0;
  unsigned warp_percent_ = 0;
  unsigned lock_percent_ = 0;
  uint32_t group_lanes_ = 32;
  uint32_t node_ = 0;
  bool keeps_warps_whole_ = false;
  bool summing_ = chance(30);
  bool has_records_ = chance(40);
};

}  // namespace

RandomKernel::RandomKernel(uint64_t seed, bool waits) { Generator(*this, seed).run(waits); }

std::vector<uint64_t> seeds(uint64_t count) {
  const char* asked = std::getenv("ANYWARP_TEST_SEEDS");
  std::vector<uint64_t> result(asked == nullptr ? count : std::stoull(asked));
  std::iota(result.begin(), result.end(), 0);
  return result;
}

}  // namespace anywarp::test
