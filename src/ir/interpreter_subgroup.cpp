#include "ir/interpreter_subgroup.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <numeric>
#include <utility>

#include "ir/evaluate.h"
#include "ir/text.h"
#include "support/bits.h"

namespace anywarp::ir::interpreter {
namespace {

constexpr unsigned no_thread = 64;
constexpr uint32_t longest_turn = 256;  // In loop rounds.

}  // namespace

Subgroup::Subgroup(BlockState& block, uint32_t first_thread)
    : block_(block),
      first_thread_(first_thread),
      registers_(block.code.register_words),
      frames_(block.code.depth) {
  for (const auto& [slot, bits] : block.code.constants)
    std::fill_n(lanes_of(slot, 0), block.width * slot.type.lanes, bits);
}

void Subgroup::start() {
  for (const Slot slot : block_.code.undefined) {
    std::generate_n(lanes_of(slot, 0), block_.width * slot.type.lanes,
                    [&] { return block_.random() & low_bits(slot.type.bits()); });
  }
  alive_ = active_ =
      low_bits(std::min<uint64_t>(block_.width, block_.function.block.volume() - first_thread_));
  next_ = 0;
  state_ = State::Runnable;
}

template <typename Visit>
void Subgroup::for_each_thread(Visit visit) {
  for (Mask rest = active_; rest != 0; rest &= rest - 1) visit(thread_ = std::countr_zero(rest));
  thread_ = no_thread;
}

void Subgroup::reject(ErrorKind kind, std::string_view problem) const {
  const unsigned thread = thread_ == no_thread ? std::countr_zero(active_) : thread_;
  fail(kind, "kernel {}: thread {} of block ({}, {}, {}) {}, at `{}`.", block_.function.name,
       first_thread_ + thread, block_.id[0], block_.id[1], block_.id[2], problem,
       to_text(block_.function, *block_.code.steps[next_].instruction));
}

void Subgroup::take_turn() {
  rounds_in_turn_ = 1 + block_.random() % longest_turn;
  for (;;) {
    const Step& step = block_.code.steps[next_];
    if (step.kind == Step::Kind::Finish) {
      state_ = State::Finished;
      return;
    }
    if (step.kind == Step::Kind::End && frames_[step.depth].pending != 0) {
      active_ = std::exchange(frames_[step.depth].pending, 0);
      if (++block_.loop_rounds > block_.launch.loop_limit)
        reject(ErrorKind::LaunchTimeout, "loops for too long");
      next_ = step.restart;
      if (--rounds_in_turn_ == 0) return;
      continue;
    }
    step.kind == Step::Kind::Run ? run(step) : end_region(step);
    if (state_ == State::AtBarrier) return;
    next_ = active_ != 0 ? next_ + 1 : step.skip;
  }
}

void Subgroup::end_region(const Step& step) {
  Frame& frame = frames_[step.depth];
  active_ = std::exchange(step.kind == Step::Kind::NextRegion ? frame.pending : frame.left, 0);
}

void Subgroup::run(const Step& step) {
  const Instruction& instruction = *step.instruction;
  const Op op = instruction.op;
  if (is_lanewise(op)) return compute(step);
  if (is_pure(op)) return for_each_thread([&](unsigned thread) { compute_across_lanes(step, thread); });
  if (is_construct(op)) return enter(step);
  if (is_warp_operation(op)) return exchange(step);
  if (is_memory_access(op)) {
    // It may be polling, so the others go first at the end of this round.
    if (op == Op::Atomic || instruction.attributes.order != Order::Plain) rounds_in_turn_ = 1;
    return for_each_thread([&](unsigned thread) { access(step, thread); });
  }
  switch (op) {
    case Op::GetVariable:
    case Op::SetVariable: return pass_values(step);
    case Op::Fence: return std::atomic_thread_fence(std::memory_order_seq_cst);
    case Op::Clock: {
      const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
      return for_each_thread([&](unsigned thread) { *lanes_of(step.results[0], thread) = now.count(); });
    }
    case Op::Barrier:
    case Op::BarrierSum:
      if (active_ != alive_) {
        reject(ErrorKind::Trap, fmt::format("waits at a barrier without thread {}, which has not exited",
                                            first_thread_ + std::countr_zero(alive_ & ~active_)));
      }
      state_ = State::AtBarrier;
      return;
    case Op::Break:
    case Op::Continue:
      pass_values(step);
      (op == Op::Break ? frames_[step.depth].left : frames_[step.depth].pending) |= std::exchange(active_, 0);
      return;
    case Op::Exit: alive_ &= ~std::exchange(active_, 0); return;
    case Op::Trap:
      if (instruction.immediate == 0) reject(ErrorKind::Trap, "traps");
      fail(ErrorKind::Trap, "kernel {} {}", block_.function.name, describe(TrapCause{instruction.immediate}));
    case Op::Unreachable: reject(ErrorKind::Trap, "reaches a place that no thread should");
    default: ANYWARP_UNREACHABLE("an operation that the interpreter does not know");
  }
}

// A frame's masks are empty on entry, since the end of each construct takes them.
void Subgroup::enter(const Step& step) {
  if (step.instruction->op != Op::If) return pass_values(step);
  Mask later = 0;
  for_each_thread([&](unsigned thread) {
    later |= static_cast<Mask>((*lanes_of(step.operands[0], thread) != 0) == step.else_first) << thread;
  });
  frames_[step.depth].pending = later;
  active_ &= ~later;
}

// All are read before any is written, because a `continue` may permute its loop's parameters.
void Subgroup::pass_values(const Step& step) {
  scratch_.clear();
  for (const Slot slot : step.operands)
    scratch_.insert(scratch_.end(), lanes_of(slot, 0), lanes_of(slot, 0) + block_.width * slot.type.lanes);
  const uint64_t* source = scratch_.data();
  for (const Slot slot : step.results) {
    const unsigned lanes = slot.type.lanes;
    uint64_t* const destination = lanes_of(slot, 0);
    for_each_thread([&](unsigned thread) {
      for (unsigned word = thread * lanes; word < (thread + 1) * lanes; ++word)
        destination[word] = source[word];
    });
    source += block_.width * lanes;
  }
}

// Idle threads between the active ones compute too. They have left the region, so they never see the result.
void Subgroup::compute(const Step& step) {
  const Op op = step.instruction->op;
  if (is_division(op)) check_divisors(step);
  const Slot result = step.results[0];
  const unsigned first = std::countr_zero(active_);
  const size_t count = (std::bit_width(active_) - first) * result.type.lanes;
  std::array<const uint64_t*, 3> operands{};
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = lanes_of(step.operands[std::min(i, step.operands.size() - 1)], first);
  if (step.operands[0].type.lanes != result.type.lanes) {  // One condition selects between whole vectors.
    scratch_.resize(count);
    for (size_t i = 0; i < count; ++i) scratch_[i] = operands[0][i / result.type.lanes];
    operands[0] = scratch_.data();
  }
  evaluate_lanes(op, step.instruction->attributes, result.type, step.operands.back().type, operands,
                 {lanes_of(result, first), count});
}

void Subgroup::check_divisors(const Step& step) {
  const Type type = step.results[0].type;
  const bool is_signed = step.instruction->op == Op::DivS || step.instruction->op == Op::RemS;
  for_each_thread([&](unsigned thread) {
    for (unsigned lane = 0; lane < type.lanes; ++lane) {
      const bool is_least = lanes_of(step.operands[0], thread)[lane] == uint64_t{1} << (type.bits() - 1);
      const uint64_t divisor = lanes_of(step.operands[1], thread)[lane];
      if (divisor == 0 || (is_signed && is_least && divisor == low_bits(type.bits())))
        reject(ErrorKind::Trap, "divides by zero, or the least integer by -1");
    }
  });
}

uint32_t Subgroup::geometry(const Instruction& instruction, unsigned thread) const {
  const uint32_t axis = instruction.immediate;
  const Dim3 shape = block_.function.block;
  switch (instruction.op) {
    case Op::BlockId: return block_.id[axis];
    case Op::BlockSize: return shape[axis];
    case Op::GridSize: return block_.launch.grid[axis];
    default: return (first_thread_ + thread) / Dim3{1, shape.x, shape.x * shape.y}[axis] % shape[axis];
  }
}

void Subgroup::compute_across_lanes(const Step& step, unsigned thread) {
  const Instruction& instruction = *step.instruction;
  const auto lanes = [&](Slot slot) { return std::span(lanes_of(slot, thread), slot.type.lanes); };
  const auto operand = [&](size_t index) { return lanes(step.operands[index]); };
  const auto chosen_lane = [&] {
    if (operand(1)[0] >= operand(0).size()) reject(ErrorKind::Trap, "names a lane that the vector lacks");
    return operand(1)[0];
  };
  const auto lane_value = [&](unsigned lane) -> uint64_t {
    switch (form(instruction.op)) {
      case Form::Geometry: return geometry(instruction, thread);
      case Form::ToGeneric: return generic_base(instruction.attributes.space) + operand(0)[lane];
      case Form::Broadcast: return operand(0)[0];
      case Form::LaneIds: return lane;
      case Form::ExtractLane: return operand(0)[chosen_lane()];
      case Form::InsertLane: return lane == chosen_lane() ? operand(2)[0] : operand(0)[lane];
      case Form::PermuteLanes: return operand(0)[operand(1)[lane] % operand(0).size()];
      case Form::SliceLanes: return operand(0)[operand(1)[0] + lane];
      case Form::JoinLanes: return operand(lane / operand(0).size())[lane % operand(0).size()];
      case Form::BitsMask: return operand(0)[0] >> lane;
      case Form::SumLanes: return std::reduce(operand(0).begin(), operand(0).end());
      case Form::MaskBits:
        return std::accumulate(operand(0).rbegin(), operand(0).rend(), uint64_t{0},
                               [](uint64_t above, uint64_t bit) { return above << 1 | bit; });
      default: ANYWARP_UNREACHABLE("a pure operation that the interpreter does not know");
    }
  };
  const Slot result = step.results[0];
  for (unsigned lane = 0; lane < result.type.lanes; ++lane)
    lanes(result)[lane] = lane_value(lane) & low_bits(result.type.bits());
}

// Threads in lock-step cannot wait for others, so a member mask means nothing here.
void Subgroup::exchange(const Step& step) {
  if (step.results.empty()) return;
  Mask votes = 0;
  for_each_thread([&](unsigned thread) { votes |= (*lanes_of(step.operands[0], thread) & 1) << thread; });
  for_each_thread([&](unsigned thread) {
    uint64_t& result = *lanes_of(step.results[0], thread);
    if (step.instruction->op == Op::Ballot) {
      result = votes;
      return;
    }
    const uint64_t source = *lanes_of(step.operands[1], thread);
    if (source >= block_.launch.lanes) reject(ErrorKind::Trap, "names a lane that the subgroup lacks");
    result =
        (active_ >> source & 1) != 0 ? *lanes_of(step.operands[0], source) : block_.random() & UINT32_MAX;
  });
}

std::byte* Subgroup::locate(const Step& step, uint64_t address, uint32_t bytes, unsigned thread) {
  try {
    return block_.memory.locate(*step.instruction, step.instruction->attributes.space, address, bytes,
                                first_thread_ + thread);
  } catch (const Error& error) {
    if (const Inspector* inspector = block_.launch.inspector)
      inspector->report(error.kind(), block_.id, first_thread_ + thread, error.what(),
                        step.instruction->attributes.site);
    reject(error.kind(), error.what());
  }
}

// A plain access is one of a single lane, without a mask.
void Subgroup::access(const Step& step, unsigned thread) {
  const Instruction& instruction = *step.instruction;
  const Op op = instruction.op;
  const bool has_mask = op == Op::LoadLanes || op == Op::StoreLanes;
  const bool is_store = op == Op::Store || op == Op::StoreLanes;
  const auto data = is_store ? std::span(step.operands).subspan(has_mask ? 2 : 1) : std::span(step.results);
  const Type type = data[0].type;
  const Type pointer = step.operands[0].type;
  const uint64_t* const addresses = lanes_of(step.operands[0], thread);
  const uint64_t* const mask = has_mask ? lanes_of(step.operands[1], thread) : nullptr;
  if (has_mask && std::reduce(mask, mask + type.lanes) == 0) reject(ErrorKind::Trap, "has an empty mask");

  for (unsigned lane = 0; lane < type.lanes; ++lane) {
    if (has_mask && mask[lane] == 0) {
      for (const Slot slot : step.results)
        lanes_of(slot, thread)[lane] = block_.random() & low_bits(type.bits());
      continue;
    }
    const int64_t stride = has_mask ? sign_extend(instruction.immediate, 32) : type.bytes();
    const uint64_t address = pointer.is_vector() ? addresses[lane] : addresses[0] + lane * stride;
    std::byte* place = locate(step, address & low_bits(pointer.bits()), data.size() * type.bytes(), thread);
    for (const Slot slot : data) {
      uint64_t& word = lanes_of(slot, thread)[lane];
      if (is_store) {
        write_value(place, type, instruction.attributes.order, word);
      } else if (op == Op::Atomic) {
        word =
            update_value(place, type.element(), instruction.attributes,
                         lanes_of(step.operands[1], thread)[lane], *lanes_of(step.operands.back(), thread));
      } else {
        word = read_value(place, type, instruction.attributes.order);
      }
      place += type.bytes();
    }
  }
}

uint32_t Subgroup::barrier_operand_sum() {
  uint32_t sum = 0;
  for (const Slot slot : block_.code.steps[next_].operands)
    for_each_thread([&](unsigned thread) { sum += *lanes_of(slot, thread); });
  return sum;
}

void Subgroup::pass_barrier(uint32_t sum) {
  for (const Slot slot : block_.code.steps[next_].results) std::fill_n(lanes_of(slot, 0), block_.width, sum);
  ++next_;
  state_ = State::Runnable;
}

}  // namespace anywarp::ir::interpreter
