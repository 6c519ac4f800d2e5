#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ir/evaluate.h"
#include "unit/random_kernel.h"

namespace anywarp::test {
namespace {

using ir::Op;
using ir::Space;
using ir::Value;

// One thread, following the graph itself.
class Thread {
 public:
  Thread(const RandomKernel& kernel, uint32_t block, uint32_t index, void* arguments, void* shared)
      : kernel_(kernel),
        block_(block),
        id_{index % kernel.block.x, index / kernel.block.x % kernel.block.y,
            index / kernel.block.x / kernel.block.y},
        arguments_(arguments),
        shared_(shared),
        local_(kernel.graph.function.local_bytes),
        values_(kernel.graph.function.value_count()),
        variables_(kernel.graph.function.variables.size()) {}

  // The barrier or warp operation that it has stopped at.
  const ir::Instruction* awaited() const { return awaited_; }
  uint64_t operand(size_t index) const { return read(awaited_->operands[index]); }

  void release(uint64_t result) {
    if (!awaited_->results.empty()) values_[awaited_->result().id] = result;
    awaited_ = nullptr;
  }

  // Runs until it has to wait, or to the end. Nothing interrupts it, so it finds every lock free.
  void advance() {
    while (awaited_ == nullptr) {
      const ir::Node& node = kernel_.graph.nodes[node_];
      while (position_ < node.code.instructions.size()) {
        const ir::Instruction& instruction = node.code.instructions[position_++];
        if (ir::is_barrier(instruction.op) || ir::is_warp_operation(instruction.op)) {
          awaited_ = &instruction;
          return;
        }
        execute(instruction);
      }
      if (node.target_count() == 0) return;
      node_ = node.targets[node.target_count() == 2 && read(node.condition) == 0 ? 1 : 0];
      position_ = 0;
    }
  }

 private:
  ir::Type type(Value value) const { return kernel_.graph.function.type(value); }
  uint64_t read(Value value) const {
    return kernel_.graph.function.constant_bits(value).value_or(values_[value.id]);
  }

  // Every address becomes a host pointer, generic ones too.
  char* locate(const ir::Instruction& instruction) {
    const Space space = instruction.attributes.space;
    const void* base = space == Space::Parameter ? arguments_
                       : space == Space::Shared  ? shared_
                       : space == Space::Local   ? local_.data()
                                                 : nullptr;
    return reinterpret_cast<char*>(reinterpret_cast<uint64_t>(base) + read(instruction.operands[0]));
  }

  void execute(const ir::Instruction& instruction) {
    const ir::Values& operands = instruction.operands;
    const auto give = [&](uint64_t bits) { values_[instruction.result().id] = bits; };
    switch (instruction.op) {
      case Op::GetVariable: return give(variables_[instruction.immediate]);
      case Op::SetVariable: variables_[instruction.immediate] = read(operands[0]); return;
      case Op::ThreadId: return give(id_[instruction.immediate]);
      case Op::BlockId: return give(block_);
      case Op::BlockSize: return give(kernel_.block[instruction.immediate]);
      case Op::ToGeneric: return give(reinterpret_cast<uint64_t>(locate(instruction)));
      case Op::Atomic: {
        uint32_t& word = *reinterpret_cast<uint32_t*>(locate(instruction));
        const uint32_t kept = instruction.attributes.atomic == ir::AtomicOp::Add ? word : 0;
        return give(std::exchange(word, kept + read(operands[1])));
      }
      case Op::Load:
        for (size_t i = 0; i < instruction.results.size(); ++i) {
          const unsigned bytes = type(instruction.result()).bytes();
          std::memcpy(&(values_[instruction.results[i].id] = 0), locate(instruction) + i * bytes, bytes);
        }
        return;
      case Op::Store:
        for (size_t i = 1; i < operands.size(); ++i) {
          const uint64_t bits = read(operands[i]);
          const unsigned bytes = type(operands[i]).bytes();
          std::memcpy(locate(instruction) + (i - 1) * bytes, &bits, bytes);
        }
        return;
      default: {
        std::array<uint64_t, 3> bits{};
        for (size_t i = 0; i < operands.size(); ++i) bits[i] = read(operands[i]);
        return give(
            ir::evaluate(instruction.op, {}, type(instruction.result()), type(operands.back()), bits));
      }
    }
  }

  const RandomKernel& kernel_;
  uint32_t block_;
  Dim3 id_;
  void* arguments_;
  void* shared_;
  std::vector<char> local_;
  std::vector<uint64_t> values_;
  std::vector<uint64_t> variables_;
  uint32_t node_ = 0;
  size_t position_ = 0;
  const ir::Instruction* awaited_ = nullptr;
};

// Lets the threads at warp operations go on, or else those at a barrier. Returns whether there were any.
bool release(std::vector<Thread>& threads) {
  const auto is_at_warp_operation = [](const Thread& thread) {
    return thread.awaited() != nullptr && ir::is_warp_operation(thread.awaited()->op);
  };
  const bool is_warp_turn = std::ranges::any_of(threads, is_at_warp_operation);
  std::map<size_t, uint64_t> results;
  uint32_t sum = 0;
  for (size_t index = 0; index < threads.size(); ++index) {
    const Thread& thread = threads[index];
    if (thread.awaited() == nullptr || is_at_warp_operation(thread) != is_warp_turn) continue;
    const Op op = thread.awaited()->op;
    uint64_t& result = results[index];
    if (op == Op::BarrierSum) sum += thread.operand(0);
    for (size_t lane = 0, other = index / 32 * 32; lane < 32 && other < threads.size(); ++lane, ++other) {
      if (!is_at_warp_operation(threads[other])) continue;
      if (op == Op::Ballot) result |= (threads[other].operand(0) & 1) << lane;
      if (op == Op::Shuffle && thread.operand(1) == lane) result = threads[other].operand(0);
    }
  }
  for (const auto& [index, result] : results) threads[index].release(is_warp_turn ? result : sum);
  return !results.empty();
}

}  // namespace

std::vector<uint64_t> RandomKernel::expected() const {
  std::vector<uint64_t> result = memory;
  uint64_t* argument = result.data();
  std::vector<char> shared(graph.function.shared_bytes);
  for (uint32_t index = 0; index < grid.x; ++index) {
    std::vector<Thread> threads;
    threads.reserve(block.volume());
    while (threads.size() < block.volume()) {
      threads.emplace_back(*this, index, threads.size(), static_cast<void*>(&argument), shared.data());
    }
    do {
      for (Thread& thread : threads) thread.advance();
    } while (release(threads));
  }
  return result;
}

}  // namespace anywarp::test
