#include <bit>

#include "support/error.h"
#include "target/spirv/emitter.h"
#include "target/spirv/passes.h"
#include "target/spirv/spirv.h"

namespace anywarp::spirv {

using namespace ir;
using enum spv::Op;

namespace {

// Whether a later barrier must carry global memory from this thread to the others.
bool publishes(const Instruction& instruction) {
  if (instruction.op == Op::Fence || instruction.attributes.order > Order::Relaxed) return true;
  return (instruction.op == Op::Store || instruction.op == Op::Atomic) &&
         instruction.attributes.space == Space::Global;
}

// Mesa unrolls a loop that compares its stepped counter without sign as far as a start of zero would take it.
// A start just below zero needs one round more, which is then lost.
bool may_be_miscounted(const Function& function, const Instruction& loop) {
  std::set<Value> counters;
  for (size_t i = 0; i < loop.operands.size(); ++i) {
    if (!function.is_literal(loop.operands[i])) counters.insert(loop.regions[0].parameters[i]);
  }
  std::set<Value> stepped;
  return !counters.empty() && contains(loop, [&](const Instruction& each) {
    const auto uses = [&](const std::set<Value>& values) {
      return values.contains(each.operands[0]) || values.contains(each.operands[1]);
    };
    if ((each.op == Op::Add || each.op == Op::Sub) && (uses(counters) || uses(stepped)))
      stepped.insert(each.result());
    return (each.op == Op::LessU || each.op == Op::LessEqualU) && uses(stepped);
  });
}

}  // namespace

Emitter::Emitter(const Function& function, const Interface& kernel, const Description& device)
    : function_(function),
      kernel_(kernel),
      features_(device.features),
      behaviour_(device.behaviour),
      ids_(function.value_count()),
      definitions_(function.value_count()),
      constructs_(function.label_count()),
      thread_values_(function),
      shared_unit_(shared_unit_bytes(function)) {}

std::string Emitter::run() {
  using enum spv::Capability;
  for (const spv::Capability capability :
       {Shader, Int64, PhysicalStorageBufferAddresses, VulkanMemoryModel}) {
    module_.require(capability);
  }
  module_.execution_mode(spv::ExecutionMode::LocalSize,
                         {function_.block.x, function_.block.y, function_.block.z});
  if (kernel_.subgroup_size != 0) require_subgroups();
  // The writer's own first block holds the variables.
  const Id start = module_.new_id();
  module_.statement(OpBranch, {start});
  start_block(start);
  emit_region(function_.body);
  set_float_modes();
  return module_.finish(function_.name);
}

void Emitter::set_float_modes() {
  for (const unsigned bits : float_widths_) {
    const auto pick = [&](bool half, bool single, bool twice) {
      return bits == 16 ? half : bits == 32 ? single : twice;
    };
    const auto set = [&](spv::Capability capability, spv::ExecutionMode mode) {
      module_.require(capability);
      module_.execution_mode(mode, {bits});
    };
    if (pick(features_.specials16, features_.specials32, features_.specials64)) {
      set(spv::Capability::SignedZeroInfNanPreserve, spv::ExecutionMode::SignedZeroInfNanPreserve);
    }
    if (pick(features_.nearest16, features_.nearest32, features_.nearest64)) {
      set(spv::Capability::RoundingModeRTE, spv::ExecutionMode::RoundingModeRTE);
    }
    if (bits == 32 && kernel_.flushes32) {
      set(spv::Capability::DenormFlushToZero, spv::ExecutionMode::DenormFlushToZero);
    } else if (pick(features_.denormals16, features_.denormals32, features_.denormals64)) {
      set(spv::Capability::DenormPreserve, spv::ExecutionMode::DenormPreserve);
    }
  }
}

Id Emitter::float_type(unsigned bits) {
  float_widths_.insert(bits);
  if (bits != 32) module_.require(bits == 16 ? spv::Capability::Float16 : spv::Capability::Float64);
  return module_.type(OpTypeFloat, {bits});
}

Id Emitter::type_of(Type type) {
  ANYWARP_ASSERT(!type.is_vector());
  Id& id = types_[type.is_float() ? 1 : 0][std::countr_zero(type.bits())];
  if (id == 0) id = declare_type(type);
  return id;
}

Id Emitter::declare_type(Type type) {
  if (type == i1) return module_.type(OpTypeBool);
  if (type.bits() < 32) return integer_type(32);
  if (type == f64 && !features_.float64) return integer_type(64);  // It is only moved.
  return type.is_float() ? float_type(type.bits()) : integer_type(type.bits());
}

Id Emitter::constant(Type type, uint64_t bits) {
  if (type == i1) return module_.constant(bits != 0 ? OpConstantTrue : OpConstantFalse, type_of(type));
  return module_.constant(OpConstant, type_of(type),
                          type.bits() == 64 ? Words{bits, bits >> 32} : Words{bits});
}

Id Emitter::id_of(Value value) {
  Id& id = ids_[value.id];
  if (id != 0) return id;
  ANYWARP_ASSERT(function_.is_literal(value));
  const Type type = function_.type(value);
  // An undefined narrow value would spoil the upper bits of the word that it is packed into.
  const bool is_narrow = type != i1 && type.bits() < 32;
  if (function_.is_undefined(value) && !is_narrow) return id = module_.constant(OpUndef, type_of(type));
  return id = constant(type, function_.constant_bits(value).value_or(0));
}

void Emitter::start_block(Id label) {
  module_.statement(OpLabel, {label});
  block_ = label;
}

void Emitter::emit_region(const Region& region) {
  for (const Instruction& instruction : region.instructions) emit_instruction(instruction);
}

void Emitter::emit_instruction(const Instruction& instruction) {
  const Op op = instruction.op;
  for (const Value result : instruction.results) definitions_[result.id] = &instruction;
  if (!may_have_published_)
    may_have_published_ = op == Op::Loop ? contains(instruction, publishes) : publishes(instruction);
  if (is_lanewise(op)) {
    ids_[instruction.result().id] = emit_lanewise(instruction);
    return;
  }
  switch (op) {
    case Op::ThreadId:
    case Op::BlockId: ids_[instruction.result().id] = emit_geometry(instruction); break;
    case Op::Load: emit_load(instruction); break;
    case Op::Store: emit_store(instruction); break;
    case Op::Atomic:
      ids_[instruction.result().id] = emit_atomic(instruction, function_.type(instruction.result()));
      break;
    case Op::Fence: emit_fence(instruction.attributes, true, true); break;
    case Op::Clock:
      module_.require(spv::Capability::ShaderClockKHR, "SPV_KHR_shader_clock");
      ids_[instruction.result().id] =
          module_.value(OpReadClockKHR, type_of(i64), {number(static_cast<uint32_t>(spv::Scope::Device))});
      break;
    case Op::Barrier: emit_barrier(spv::Scope::Workgroup); break;
    case Op::WarpBarrier: emit_barrier(spv::Scope::Subgroup); break;
    case Op::Shuffle: ids_[instruction.result().id] = emit_shuffle(instruction); break;
    case Op::Ballot: ids_[instruction.result().id] = emit_ballot(instruction); break;
    case Op::If:
    case Op::Loop: emit_construct(instruction); break;
    case Op::Break:
    case Op::Continue: emit_jump(instruction); break;
    case Op::Exit:
    case Op::Unreachable: module_.statement(op == Op::Exit ? OpReturn : OpUnreachable); break;
    default: ANYWARP_UNREACHABLE(fmt::format("`{}` reached the SPIR-V emitter", info(op).name).c_str());
  }
}

Id Emitter::load_builtin(spv::BuiltIn builtin, Id type) {
  Id& variable = builtins_[builtin];
  if (variable == 0) {
    variable = module_.variable(spv::StorageClass::Input, type);
    module_.decorate(variable, spv::Decoration::BuiltIn, {builtin});
  }
  return module_.value(OpLoad, type, {variable});
}

Id Emitter::emit_geometry(const Instruction& instruction) {
  if (instruction.op == Op::ThreadId && kernel_.subgroup_size != 0)
    return emit_subgroup_geometry(instruction.immediate);
  const auto builtin =
      instruction.op == Op::ThreadId ? spv::BuiltIn::LocalInvocationId : spv::BuiltIn::WorkgroupId;
  const Id axes = load_builtin(builtin, vector_type(type_of(i32), 3));
  return module_.value(OpCompositeExtract, type_of(i32), {axes, instruction.immediate});
}

// The top bit of the lane's number, reached in a way that range analysis does not follow.
Id Emitter::emit_varying_zero() {
  module_.require(spv::Capability::GroupNonUniform);
  const Id word = type_of(i32);
  const Id reversed =
      module_.value(OpBitReverse, word, {load_builtin(spv::BuiltIn::SubgroupLocalInvocationId, word)});
  return module_.value(OpUConvert, type_of(i64), {module_.value(OpBitwiseAnd, word, {reversed, number(1)})});
}

void Emitter::emit_construct(const Instruction& instruction) {
  if (behaviour_.speculates_loads && varying_zero_ == 0) varying_zero_ = emit_varying_zero();
  Construct& construct = constructs_[instruction.immediate];
  construct.merge = module_.new_id();
  construct.incoming.resize(instruction.results.size());
  if (instruction.op == Op::Loop) {
    emit_loop_region(instruction, construct);
  } else {
    const Id arms[] = {module_.new_id(), module_.new_id()};
    module_.statement(OpSelectionMerge, {construct.merge, spv::SelectionControlMask::MaskNone});
    module_.statement(OpBranchConditional, {id_of(instruction.operands[0]), arms[0], arms[1]});
    for (size_t arm = 0; arm < 2; ++arm) {
      start_block(arms[arm]);
      emit_region(instruction.regions[arm]);
    }
  }
  start_block(construct.merge);
  for (size_t i = 0; i < instruction.results.size(); ++i) {
    const Value result = instruction.results[i];
    ids_[result.id] = module_.value(OpPhi, type_of(function_.type(result)), construct.incoming[i]);
  }
}

void Emitter::emit_loop_region(const Instruction& loop, Construct& construct) {
  const Values& parameters = loop.regions[0].parameters;
  const Id entry = block_;
  const Id header = module_.new_id();
  const Id body = module_.new_id();
  construct.restart = module_.new_id();
  module_.statement(OpBranch, {header});
  start_block(header);
  std::vector<size_t> next_positions;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Id initial = id_of(loop.operands[i]);
    ids_[parameters[i].id] = module_.value(OpPhi, type_of(function_.type(parameters[i])),
                                           {initial, entry, initial, construct.restart});
    next_positions.push_back(module_.code_size() - 2);
  }
  // Where an invocation does the work of several threads, the code is long enough already.
  const bool is_folded = kernel_.subgroup_size != 0 && kernel_.subgroup_size < warp_size;
  const bool stays_rolled = is_folded || may_be_miscounted(function_, loop);
  module_.statement(OpLoopMerge,
                    {construct.merge, construct.restart,
                     stays_rolled ? spv::LoopControlMask::DontUnroll : spv::LoopControlMask::MaskNone});
  module_.statement(OpBranch, {body});
  start_block(body);
  // Mesa turns a loop that it knows to run once back into nested branches, so the last breaks hide that.
  const std::vector<Instruction>& code = loop.regions[0].instructions;
  const bool is_disguised =
      behaviour_.nests_shallowly && parameters.empty() && code.back().op != Op::Continue;
  for (size_t i = 0; i < code.size(); ++i) {
    construct.seems_to_repeat = is_disguised && i + 2 >= code.size();
    emit_instruction(code[i]);
  }
  start_block(construct.restart);
  module_.statement(OpBranch, {header});
  for (size_t i = 0; i < construct.next.size(); ++i)
    module_.patch(next_positions[i], id_of(construct.next[i]));
}

void Emitter::emit_jump(const Instruction& jump) {
  Construct& construct = constructs_[jump.immediate];
  if (jump.op == Op::Continue) {
    construct.next = jump.operands;
    module_.statement(OpBranch, {construct.restart});
    return;
  }
  for (size_t i = 0; i < jump.operands.size(); ++i) {
    construct.incoming[i].insert(construct.incoming[i].end(), {id_of(jump.operands[i]), block_});
  }
  if (!construct.seems_to_repeat) return module_.statement(OpBranch, {construct.merge});
  const Id always = module_.value(OpIEqual, type_of(i1), {emit_varying_zero(), constant(i64, 0)});
  module_.statement(OpBranchConditional, {always, construct.merge, construct.restart});
}

std::string emit(const Function& legalized, const Interface& kernel, const Description& device) {
  return Emitter(legalized, kernel, device).run();
}

}  // namespace anywarp::spirv
