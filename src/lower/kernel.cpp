#include "lower/kernel.h"

#include <algorithm>

#include "lower/failure.h"
#include "lower/library/barrier_state.h"
#include "support/bits.h"
#include "support/demangle.h"

namespace anywarp::lower {
namespace {

// CUDA's own limits.
constexpr uint32_t most_parameter_bytes = 32764;
constexpr uint32_t most_argument_bytes = 512 << 10;
constexpr uint32_t most_threads = 1024;
// Beyond every device; the driver checks a launch against the one that it has.
constexpr uint32_t most_shared_bytes = 16 << 20;
// Inlining can grow code exponentially, and it takes our stack as deep as the calls go.
using ptx::most_instructions;
constexpr uint64_t cost_of_call = 16;  // In instructions, for the nodes that it adds.
constexpr size_t most_call_depth = 128;
// What cooperative groups expect at %reserved_smem_offset_1, for tiles of several warps.
constexpr uint32_t group_scratch_bytes = 288;

}  // namespace

uint32_t allocate_bytes(uint32_t& top, uint64_t size, uint64_t alignment, uint32_t limit,
                        std::string_view what) {
  const auto offset = align_up<uint64_t>(top, alignment);
  if (offset + size > limit)
    invalid("it needs more than the {} bytes of {} that a kernel can have", limit, what);
  top = offset + size;
  return offset;
}

void check_call_depth(size_t depth) {
  if (depth >= most_call_depth) unsupported("calls are nested more than {} deep", most_call_depth);
}

void check_argument_size(uint64_t bytes) {
  if (bytes > most_argument_bytes) invalid("{} bytes are too many to pass to a function", bytes);
}

Kernel::Kernel(const ptx::LinkedModule& linked, const Definition& definition, BarrierUse planned_barriers)
    : linked_(linked),
      function_(*definition.function),
      place_{definition.module, function_.name},
      stack_(*this),
      subroutines_(*this, definition),
      planned_barriers_(planned_barriers),
      found_barriers_(planned_barriers) {}

const ptx::Body& Kernel::body_of(const Definition& definition) {
  const auto& [module, function] = definition;
  if (const auto known = bodies_.find(function); known != bodies_.end()) return known->second;
  return bodies_.emplace(function, module->parse_body(*function)).first->second;
}

const ptx::Body& Kernel::enter(const Definition& definition) {
  check_call_depth(stack_marks_.size());
  if (definition.module->address_bits() != 64)
    unsupported("anywarp needs the module to have `.address_size 64`");
  const ptx::Body& body = body_of(definition);
  instruction_count_ += body.instructions.size() + body.variables.size() / 8 + cost_of_call;
  if (instruction_count_ > most_instructions) {
    unsupported("with every call inlined it has more than {} instructions", most_instructions);
  }
  stack_marks_.push_back(stack_.mark());
  return body;
}

void Kernel::leave() {
  stack_.release(stack_marks_.back());
  stack_marks_.pop_back();
}

uint32_t Kernel::allocate_parameter(const ptx::Variable& variable) {
  const uint32_t offset = allocate_bytes(layout_.argument_bytes, variable.size, variable.alignment,
                                         most_parameter_bytes, "parameters");
  layout_.parameters.push_back({offset, static_cast<uint32_t>(variable.size)});
  return offset;
}

Pointer Kernel::address_of(const ptx::Variable& variable) {
  if (variable.type->name == "samplerref" || variable.space == ptx::Space::Texture) {
    unsupported("anywarp cannot run .samplerref or the .tex space");
  }
  if (variable.type->kind == ptx::Type::Kind::Opaque && variable.size > variable.type->bytes()) {
    unsupported("anywarp cannot run an array of references such as `{}`", variable.name);
  }
  const bool is_extern = variable.linkage == ptx::Linkage::Extern;
  if (variable.space == ptx::Space::Shared) {
    if (is_extern) {
      dynamic_shared_alignment_ = std::max({dynamic_shared_alignment_, variable.alignment, 16U});
      return {ir::Space::Shared, shared_offset(SharedPlace::Dynamic)};
    }
    const auto [offset, is_new] = shared_offsets_.try_emplace(&variable);
    if (is_new) {
      offset->second = allocate_bytes(layout_.shared_bytes, variable.size, variable.alignment,
                                      most_shared_bytes, "shared memory");
    }
    return {ir::Space::Shared, writer_.builder().constant(ir::i32, offset->second)};
  }
  if (is_extern) unsupported("no module defines the variable {}", demangle(variable.name));
  if (variable.space != ptx::Space::Global && variable.space != ptx::Space::Constant) {
    unsupported("anywarp needs `{}` to be declared inside a function", variable.name);
  }
  const std::string_view name = linked_.name_of(variable);
  ANYWARP_ASSERT(!name.empty());  // The device library has no variables.
  return {ir::Space::Global, hidden_argument(HiddenArgument::Kind::VariableAddress, name)};
}

ir::Value Kernel::hidden_argument(HiddenArgument::Kind kind, std::string_view variable) {
  const auto [offset, is_new] = hidden_offsets_.try_emplace({kind, variable});
  if (is_new) {
    offset->second = allocate_bytes(layout_.argument_bytes, 8, 8, UINT32_MAX, "arguments");
    layout_.hidden.push_back({kind, offset->second, std::string(variable)});
  }
  ir::Builder& build = writer_.builder();
  const ir::Type type = kind == HiddenArgument::Kind::DynamicSharedBytes ? ir::i32 : ir::i64;
  return build.load(type, build.constant(ir::i32, offset->second),
                    {.space = ir::Space::Parameter, .invariant = true});
}

ir::Value Kernel::shared_offset(SharedPlace place) {
  const auto [slot, is_new] = shared_places_.try_emplace(place);
  if (is_new) slot->second = writer_.add_slots();
  return writer_.read(slot->second, ir::i32);
}

ir::Value Kernel::exchange_last_error(ir::Value status) {
  if (!last_error_) {
    last_error_ = writer_.add_thread_slot();
    writer_.preset(*last_error_, ir::i32, 0);
  }
  const ir::Value old = writer_.read(*last_error_, ir::i32);
  writer_.write(*last_error_, status);
  return old;
}

uint32_t Kernel::settle_shared_places() {
  const auto reserve = [&](uint32_t& top, uint32_t bytes, uint32_t alignment) {
    return allocate_bytes(top, bytes, alignment, most_shared_bytes, "shared memory");
  };
  uint32_t top = reserve(layout_.shared_bytes, 0, dynamic_shared_alignment_);
  for (const auto& [place, slot] : shared_places_) {
    const uint32_t offset = place == SharedPlace::BarrierState   ? reserve(top, sizeof(BarrierState), 4)
                            : place == SharedPlace::GroupScratch ? reserve(top, group_scratch_bytes, 8)
                                                                 : reserve(top, 0, dynamic_shared_alignment_);
    writer_.preset(slot, ir::i32, offset);
  }
  return top;
}

void Kernel::lower_subroutines() { layout_.local_bytes = stack_.finish(subroutines_.lower_all()); }

LoweredKernel Kernel::finish() && {
  const uint32_t shared_bytes = settle_shared_places();
  layout_.required_block = function_.required_block;
  if (const std::optional<Dim3> bound =
          function_.required_block ? function_.required_block : function_.max_block) {
    layout_.max_threads = std::min<uint64_t>(bound->volume(), most_threads);
  }

  ir::Graph graph = writer_.finish();
  layout_.local_bytes += subroutines_.save_variables(graph);
  graph.function.name = function_.name;
  graph.function.parameter_bytes = layout_.argument_bytes;
  graph.function.shared_bytes = shared_bytes;
  graph.function.local_bytes = layout_.local_bytes;
  return {std::move(graph), std::move(layout_)};
}

}  // namespace anywarp::lower
