#include "target/llvm/split_vectors.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/builder.h"
#include "passes/dead_code.h"
#include "support/bits.h"

namespace anywarp::llvm_target {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// The processor should still see several parts at once, since they hide each other's latency.
constexpr size_t longest_stretch = 48;
// Fewer independent instructions than this leave the processor waiting, which costs more than spills do.
constexpr double least_parallelism = 3.5;

class Splitter {
 public:
  Splitter(ir::Function& function, const Vectors& vectors)
      : function_(function),
        builder_(function, function.body),
        part_lanes_(vectors.bits / 32),
        registers_(vectors.registers),
        sources_(function.value_count()),
        stays_whole_(function.value_count()),
        parts_(function.value_count()) {
    ir::walk(function.body, [&](const Instruction& instruction) {
      if (ir::is_pure(instruction.op))
        sources_[instruction.result().id] = {instruction.op, instruction.operands};
      if (ir::is_memory_access(instruction.op)) keep_whole(instruction.operands[0]);
      if (instruction.op == Op::PermuteLanes) stays_whole_[instruction.operands[1].id] = true;
    });
  }

  void visit(ir::Region& region) {
    for (Instruction& instruction : region.instructions) {
      for (size_t arm = 0; arm < (instruction.attributes.likely ? 1 : instruction.regions.size()); ++arm)
        visit(instruction.regions[arm]);
    }
    builder_.move_to(region);
    for (Instruction& instruction : std::exchange(region.instructions, {})) add(std::move(instruction));
  }

 private:
  struct Source {
    Op op = Op::Unreachable;
    ir::Values operands;
  };

  // The emitter looks into the sum that makes a gather's addresses.
  void keep_whole(Value address) {
    if (function_.type(address).bits() != 64 || stays_whole_[address.id]) return;
    stays_whole_[address.id] = true;
    const Source& source = sources_[address.id];
    if (source.op != Op::Add && source.op != Op::Shl) return;
    for (const Value operand : source.operands) keep_whole(operand);
  }

  bool is_plain_load(const Instruction& load) const {
    return load.op == Op::LoadLanes && load.results.size() == 1 &&
           !function_.type(load.operands[0]).is_vector() && function_.constant_bits(load.operands[1]) == 1 &&
           load.immediate == function_.type(load.result()).bytes();
  }

  bool is_split(const Instruction& instruction) const {
    return (ir::is_lanewise(instruction.op) || is_plain_load(instruction)) &&
           function_.type(instruction.result()).lanes > part_lanes_ && !stays_whole_[instruction.result().id];
  }

  // A copy between two spaces then loads each vector just before it stores it.
  bool can_pass_loads(const Instruction& store) const {
    return store.op == Op::StoreLanes && std::ranges::all_of(stretch_, [&](const Instruction& load) {
             return load.op == Op::LoadLanes && load.attributes.space != store.attributes.space;
           });
  }

  void append_if_waiting(Value value) {
    if (const auto load = waiting_.extract(value)) builder_.append(stretch_[load.mapped()]);
  }

  void add(Instruction instruction) {
    const bool is_wide_join =
        instruction.op == Op::JoinLanes && function_.type(instruction.result()).lanes > part_lanes_;
    if (is_split(instruction) || is_plain_load(instruction) || is_wide_join) {
      length_ += is_split(instruction) ? 1 : 0;
      widest_ = std::max<unsigned>(widest_, function_.type(instruction.result()).lanes);
      waiting_[instruction.result()] = stretch_.size();
      stretch_.push_back(std::move(instruction));
      if (length_ == longest_stretch) flush();
      return;
    }
    if (can_pass_loads(instruction)) {
      for (const Value operand : instruction.operands) append_if_waiting(operand);
      return builder_.append(std::move(instruction));
    }
    const bool can_go_first =
        !passes::has_effect(instruction) && instruction.regions.empty() &&
        std::ranges::none_of(instruction.operands, [&](Value operand) { return waiting_.contains(operand); });
    if (!can_go_first) flush();
    builder_.append(std::move(instruction));
  }

  // The most registers that the stretch's own values take at once, as it stands.
  unsigned pressure() const {
    std::set<Value> live;
    unsigned registers = 0;
    unsigned most = 0;
    const auto size = [&](Value value) {
      const ir::Type type = function_.type(value);
      return divide_up(type.lanes * std::max(type.bits(), 32U), 32 * part_lanes_);
    };
    for (auto instruction = stretch_.rbegin(); instruction != stretch_.rend(); ++instruction) {
      if (live.erase(instruction->result()) != 0) registers -= size(instruction->result());
      for (const Value operand : instruction->operands) {
        if (waiting_.contains(operand) && live.insert(operand).second) registers += size(operand);
      }
      most = std::max(most, registers);
    }
    return most;
  }

  // The length of the stretch over that of its longest chain.
  double parallelism() const {
    std::map<Value, unsigned> depths;
    unsigned deepest = 1;
    for (const Instruction& instruction : stretch_) {
      unsigned depth = 0;
      for (const Value operand : instruction.operands) depth = std::max(depth, depths[operand]);
      depth += ir::is_lanewise(instruction.op) ? 1 : 0;
      deepest = std::max(deepest, depths[instruction.result()] = depth);
    }
    return static_cast<double>(length_) / deepest;
  }

  unsigned lanes_together() const {
    unsigned lanes = widest_;
    for (unsigned needed = pressure(); needed + 2 > registers_ && lanes > part_lanes_; needed /= 2) {
      if (parallelism() * lanes / 2 < least_parallelism * part_lanes_) break;
      lanes /= 2;
    }
    return lanes;
  }

  void flush() {
    std::erase_if(stretch_, [&](const Instruction& each) { return !waiting_.contains(each.result()); });
    for (size_t place = 0; place < stretch_.size(); ++place) waiting_[stretch_[place].result()] = place;
    const unsigned group = lanes_together();
    for (unsigned start = 0; start < widest_ && group < widest_; start += group) {
      for (const Instruction& instruction : stretch_) {
        const unsigned end =
            is_split(instruction)
                ? std::min<unsigned>(start + group, function_.type(instruction.result()).lanes)
                : 0;
        for (unsigned first = start; first < end; first += part_lanes_) emit_part(instruction, first);
      }
    }
    for (Instruction& instruction : stretch_) {
      const Value result = instruction.result();
      if (!parts_[result.id].empty()) {
        builder_.join(parts_[result.id]);
        builder_.region().instructions.back().results = {result};
      } else if (waiting_.contains(result)) {
        builder_.append(std::move(instruction));
      }
    }
    stretch_.clear();
    waiting_.clear();
    length_ = 0;
    widest_ = 0;
  }

  void emit_part(const Instruction& instruction, unsigned first) {
    ir::Values operands;
    for (const Value operand : instruction.operands)
      operands.push_back(function_.type(operand).is_vector() ? part_of(operand, first) : operand);
    if (instruction.op == Op::LoadLanes)
      operands[0] = builder_.apply_constant(Op::Add, operands[0], first * instruction.immediate);
    const Value result = instruction.result();
    parts_[result.id].push_back(builder_.emit_value(instruction.op,
                                                    function_.type(result).with_lanes(part_lanes_), operands,
                                                    instruction.attributes, instruction.immediate));
  }

  Value part_of(Value value, unsigned first) {
    const ir::Type type = function_.type(value).with_lanes(part_lanes_);
    if (function_.is_literal(value))
      return builder_.constant(type, function_.constant_bits(value).value_or(0));
    if (!parts_[value.id].empty()) return parts_[value.id][first / part_lanes_];
    const Source& source = sources_[value.id];
    const unsigned lanes = function_.type(value).lanes;
    if (source.op == Op::JoinLanes && lanes > part_lanes_)
      return part_of(source.operands[first / (lanes / 2)], first % (lanes / 2));
    // A load that is left whole comes just before its first use.
    append_if_waiting(value);
    if (lanes == part_lanes_) return value;
    if (source.op == Op::Broadcast) return builder_.emit_value(Op::Broadcast, type, source.operands);
    return builder_.emit_value(Op::SliceLanes, type, {value, builder_.constant(ir::i32, first)});
  }

  ir::Function& function_;
  ir::Builder builder_;
  unsigned part_lanes_;
  unsigned registers_;
  std::vector<Source> sources_;
  std::vector<bool> stays_whole_;
  std::vector<ir::Values> parts_;

  std::vector<Instruction> stretch_;
  std::map<Value, size_t> waiting_;  // Where in the stretch each value is, until it has been appended.
  size_t length_ = 0;
  unsigned widest_ = 0;
};

}  // namespace

void split_vectors(ir::Function& function, const Vectors& vectors) {
  Splitter(function, vectors).visit(function.body);
  passes::remove_dead_code(function);
}

}  // namespace anywarp::llvm_target
