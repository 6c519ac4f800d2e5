#include "target/llvm/emitter.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "passes/run_pass.h"
#include "support/error.h"
#include "target/llvm/abi.h"

namespace anywarp::llvm_target {

using ir::Op;

namespace {

// In a kernel of many accesses, unrolling them would take LLVM longer than it is likely to save.
constexpr size_t most_unrolled_lanes = 16 << 10;
constexpr unsigned longest_block = 1024;
constexpr unsigned most_uncut_loops = 64;

size_t lanes_accessed(const ir::Function& function) {
  size_t lanes = 0;
  ir::walk(function.body, [&](const ir::Instruction& access) {
    if (access.op == Op::LoadLanes || access.op == Op::StoreLanes)
      lanes += function.type(access.operands[1]).lanes;
  });
  return lanes;
}

bool may_poll(const ir::Instruction& each) {
  return each.op == Op::Fence || each.attributes.order != ir::Order::Plain;
}

}  // namespace

Emitter::Emitter(const ir::Function& function, const Vectors& vectors, bool prefetches, LLVMModuleRef module)
    : function_(function),
      vectors_(vectors),
      prefetches_(prefetches),
      module_(module),
      context_(LLVMGetModuleContext(module)),
      builder_(LLVMCreateBuilderInContext(context_)),
      unrolls_lanes_(lanes_accessed(function) <= most_unrolled_lanes),
      prefetches_walks_(lanes_accessed(function) == 0 && passes::is_enabled("prefetch-walks")),
      values_(function.value_count()),
      bounds_(function),
      definitions_(function.value_count()),
      ends_(function.label_count()),
      restarts_(function.label_count()),
      loop_depths_(function.value_count()) {}

void Emitter::run(const Needs& needs) {
  const Ref bytes =
      LLVMConstStringInContext2(context_, reinterpret_cast<const char*>(&needs), sizeof needs, 1);
  const Ref global = LLVMAddGlobal(module_, LLVMTypeOf(bytes), needs_symbol);
  LLVMSetInitializer(global, bytes);
  LLVMSetGlobalConstant(global, 1);

  std::vector<LLVMTypeRef> parameters(4, LLVMPointerTypeInContext(context_, 0));
  body_ = LLVMAddFunction(module_, function_symbol,
                          LLVMFunctionType(type(ir::i32), parameters.data(), parameters.size(), 0));
  const auto add_attribute = [&](unsigned index, std::string_view name, uint64_t value = 0) {
    const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
    LLVMAddAttributeAtIndex(body_, index, LLVMCreateEnumAttribute(context_, kind, value));
  };
  add_attribute(LLVMAttributeFunctionIndex, "nounwind");
  for (unsigned index = 1; index <= parameters.size(); ++index) add_attribute(index, "noalias");
  if (function_.parameter_bytes != 0) add_attribute(1, "dereferenceable", function_.parameter_bytes);
  add_attribute(4, "dereferenceable", sizeof(BlockPlace));
  // Windows grows a stack only when its pages are touched in order.
  LLVMAddTargetDependentFunctionAttr(body_, "probe-stack", "inline-asm");
  LLVMAddTargetDependentFunctionAttr(body_, "min-legal-vector-width", std::to_string(vectors_.bits).c_str());

  // The first block holds only the stack slots.
  enter(new_block());
  const LLVMBasicBlockRef start = new_block();
  LLVMBuildBr(builder_, start);
  enter(start);
  emit(function_.body);
}

LLVMTypeRef Emitter::type(ir::Type of) const {
  const LLVMTypeRef element = !of.is_float()    ? LLVMIntTypeInContext(context_, of.bits())
                              : of.bits() == 16 ? LLVMHalfTypeInContext(context_)
                              : of.bits() == 32 ? LLVMFloatTypeInContext(context_)
                                                : LLVMDoubleTypeInContext(context_);
  return of.is_vector() ? LLVMVectorType(element, of.lanes) : element;
}

// Without mask registers LLVM packs an i1 vector into bytes between basic blocks, and unpacks it for every
// use. Held as words, a mask is what the comparisons give and the blends take.
LLVMTypeRef Emitter::held_type(ir::Type of) const {
  return type(of.bits() == 1 && of.is_vector() && !vectors_.has_mask_registers ? ir::i32.with_lanes(of.lanes)
                                                                               : of);
}

Emitter::Ref Emitter::constant(ir::Type of, uint64_t bits) const {
  const Ref element =
      LLVMConstBitCast(LLVMConstInt(type(ir::integer_type(of.bits())), bits, 0), type(of.element()));
  Refs lanes(of.lanes, element);
  return of.is_vector() ? LLVMConstVector(lanes.data(), lanes.size()) : element;
}

const ir::Instruction* Emitter::source_of(ir::Value value, Op op) const {
  const ir::Instruction* source = definitions_[value.id];
  return source != nullptr && source->op == op ? source : nullptr;
}

// An undefined value is 0: LLVM's own may differ from one use to the next.
Emitter::Ref Emitter::held(ir::Value value) const {
  if (!function_.is_literal(value)) return values_[value.id];
  const ir::Type of = function_.type(value);
  const uint64_t bits = function_.constant_bits(value).value_or(0);
  return held_type(of) == type(of) ? constant(of, bits)
                                   : constant(ir::i32.with_lanes(of.lanes), bits * UINT32_MAX);
}

Emitter::Ref Emitter::get(ir::Value value) {
  const Ref kept = held(value);
  return LLVMTypeOf(kept) == type(function_.type(value)) ? kept : as_mask(kept);
}

Emitter::Ref Emitter::as_mask(Ref kept) {
  if (vectors_.has_mask_registers) return kept;
  return LLVMBuildICmp(builder_, LLVMIntSLT, kept, LLVMConstNull(LLVMTypeOf(kept)), "");
}

void Emitter::set(ir::Value value, Ref to) {
  values_[value.id] = LLVMBuildSExtOrBitCast(builder_, to, held_type(function_.type(value)), "");
  loop_depths_[value.id] = loop_.depth;
}

Emitter::Ref Emitter::call(const char* intrinsic, std::vector<LLVMTypeRef> overloads, Refs arguments) {
  const unsigned id = LLVMLookupIntrinsicID(intrinsic, std::strlen(intrinsic));
  ANYWARP_ASSERT(id != 0);
  const Ref callee = LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(callee), callee, arguments.data(), arguments.size(),
                        "");
}

// A negative pick takes any value.
Emitter::Ref Emitter::shuffle(Ref first, Ref second, std::span<const int> picks) {
  Refs indices;
  for (const int pick : picks)
    indices.push_back(pick < 0 ? LLVMGetPoison(type(ir::i32)) : constant(ir::i32, pick));
  return LLVMBuildShuffleVector(builder_, first,
                                second != nullptr ? second : LLVMGetPoison(LLVMTypeOf(first)),
                                LLVMConstVector(indices.data(), indices.size()), "");
}

Emitter::Ref Emitter::slice(Ref vector, unsigned first, unsigned count) {
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return shuffle(vector, nullptr, picks);
}

Emitter::Ref Emitter::splat(Ref value, unsigned lanes) {
  const Ref empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), lanes));
  return shuffle(LLVMBuildInsertElement(builder_, empty, value, constant(ir::i32, 0), ""), nullptr,
                 std::vector(lanes, 0));
}

Emitter::Ref Emitter::mask_bits(ir::Value mask) {
  if (const ir::Instruction* source = source_of(mask, Op::BitsMask)) return get(source->operands[0]);
  // Left to itself, LLVM packs the registers of a wide mask into one first, which takes three times as long.
  const unsigned lanes = function_.type(mask).lanes;
  const unsigned part =
      vectors_.is_x86 && !vectors_.has_mask_registers ? std::min(lanes, vectors_.bits / 32) : lanes;
  Ref bits = nullptr;
  for (unsigned first = 0; first < lanes; first += part) {
    const Ref packed = LLVMBuildBitCast(builder_, as_mask(slice(held(mask), first, part)),
                                        LLVMIntTypeInContext(context_, part), "");
    const Ref placed = LLVMBuildShl(builder_, LLVMBuildZExt(builder_, packed, type(ir::i64), ""),
                                    constant(ir::i64, first), "");
    bits = first == 0 ? placed : LLVMBuildOr(builder_, bits, placed, "");
  }
  return bits;
}

// Without mask registers, LLVM would take a cast of the bits apart one by one.
Emitter::Ref Emitter::bits_mask(Ref bits, unsigned lanes) {
  if (vectors_.has_mask_registers) {
    const Ref packed = LLVMBuildTruncOrBitCast(builder_, bits, LLVMIntTypeInContext(context_, lanes), "");
    return LLVMBuildBitCast(builder_, packed, type(ir::i1.with_lanes(lanes)), "");
  }
  Refs singles;
  for (unsigned lane = 0; lane < lanes; ++lane) singles.push_back(constant(ir::i32, 1U << lane));
  const Ref own = LLVMConstVector(singles.data(), lanes);
  const Ref everywhere = splat(LLVMBuildIntCast2(builder_, bits, type(ir::i32), 0, ""), lanes);
  return LLVMBuildICmp(builder_, LLVMIntEQ, LLVMBuildAnd(builder_, everywhere, own, ""), own, "");
}

Emitter::Ref Emitter::stack_slot(LLVMTypeRef of) {
  const LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
  LLVMPositionBuilderBefore(builder_, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(body_)));
  const Ref slot = LLVMBuildAlloca(builder_, of, "");
  LLVMSetAlignment(slot, vectors_.bits / 8);
  LLVMPositionBuilderAtEnd(builder_, here);
  return slot;
}

// What is put there lasts until the next use of that type and number.
Emitter::Ref Emitter::scratch_slot(LLVMTypeRef of, unsigned slot) {
  Ref& place = scratch_slots_[{of, slot}];
  if (place == nullptr) place = stack_slot(of);
  return place;
}

Emitter::Ref Emitter::spill(Ref vector, unsigned slot) {
  const Ref place = scratch_slot(LLVMTypeOf(vector), slot);
  store(vector, place);
  return place;
}

Emitter::Ref Emitter::element_of(Ref spilled, LLVMTypeRef of, Ref lane) {
  return load(of, LLVMBuildGEP2(builder_, of, spilled, &lane, 1, ""));
}

void Emitter::enter(LLVMBasicBlockRef block) {
  LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(body_));
  LLVMPositionBuilderAtEnd(builder_, block);
  block_length_ = 0;
}

Emitter::Destination Emitter::new_destination(const ir::Values& values) {
  const LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
  Destination destination{new_block()};
  LLVMPositionBuilderAtEnd(builder_, destination.block);
  for (const ir::Value value : values) {
    destination.phis.push_back(LLVMBuildPhi(builder_, held_type(function_.type(value)), ""));
    set(value, destination.phis.back());
  }
  LLVMPositionBuilderAtEnd(builder_, here);
  return destination;
}

void Emitter::jump(Destination& destination, const ir::Values& operands) {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
  for (size_t i = 0; i < operands.size(); ++i) {
    Ref incoming = held(operands[i]);
    LLVMAddIncoming(destination.phis[i], &incoming, &here, 1);
  }
  LLVMBuildBr(builder_, destination.block);
}

// LLVM's time grows with the square of a block's length, and for each loop it walks back as far as blocks
// have one predecessor. Two edges end that walk, and a block whose address is taken is not joined to the
// last.
void Emitter::cut_block() {
  const LLVMBasicBlockRef next = new_block();
  LLVMBuildCondBr(builder_, constant(ir::i1, 1), next, next);
  LLVMBlockAddress(body_, next);
  enter(next);
}

void Emitter::emit(const ir::Region& region) {
  for (const ir::Instruction& instruction : region.instructions) {
    if (++block_length_ > longest_block || (instruction.op == Op::Loop && ++loop_count_ > most_uncut_loops))
      cut_block();
    for (const ir::Value result : instruction.results) definitions_[result.id] = &instruction;
    switch (instruction.op) {
      case Op::Load:
      case Op::Store: emit_scalar_access(instruction); break;
      case Op::Atomic: emit_atomic(instruction); break;
      case Op::Fence: emit_fence(instruction.attributes); break;
      case Op::Clock: set(instruction.result(), read_clock()); break;
      case Op::LoadLanes: emit_load_lanes(instruction); break;
      case Op::StoreLanes: emit_store_lanes(instruction); break;
      case Op::Block:
      case Op::If:
      case Op::Loop: emit_construct(instruction); break;
      case Op::Break: jump(ends_[instruction.immediate], instruction.operands); break;
      case Op::Continue: jump(restarts_[instruction.immediate], instruction.operands); break;
      case Op::Exit:
      case Op::Unreachable: LLVMBuildRet(builder_, constant(ir::i32, 0)); break;
      case Op::Trap: LLVMBuildRet(builder_, constant(ir::i32, 1 + instruction.immediate)); break;
      default:
        bounds_.learn(instruction.result(), instruction.op, instruction.operands, instruction.immediate);
        set(instruction.result(), emit_pure(instruction));
    }
  }
}

Emitter::Ref Emitter::read_clock() {
  const LLVMTypeRef signature = LLVMFunctionType(type(ir::i64), nullptr, 0, 0);
  return LLVMBuildCall2(builder_, signature, place_field(offsetof(BlockPlace, read_clock)), nullptr, 0, "");
}

Emitter::Ref Emitter::place_field(size_t offset) {
  return load(LLVMPointerTypeInContext(context_, 0), offset_pointer(LLVMGetParam(body_, 3), offset), 8);
}

// A block that waits for one that has failed would wait for good.
void Emitter::leave_if_abandoned() {
  const Ref flag = load(type(ir::i8), place_field(offsetof(BlockPlace, is_abandoned)));
  LLVMSetVolatile(flag, 1);
  const std::array ways = {new_block(), new_block()};
  LLVMBuildCondBr(builder_, LLVMBuildIsNull(builder_, flag, ""), ways[1], ways[0]);
  enter(ways[0]);
  LLVMBuildRet(builder_, constant(ir::i32, 0));
  enter(ways[1]);
}

// A comparison and a branch that is never taken cost less than keeping a flag, so each term is tested anew.
void Emitter::branch_on_likely(ir::Value condition, LLVMBasicBlockRef if_true, LLVMBasicBlockRef if_false,
                               unsigned depth) {
  const ir::Instruction* source = definitions_[condition.id];
  if (source != nullptr && source->op == Op::And && depth < 6) {
    const LLVMBasicBlockRef second = new_block();
    branch_on_likely(source->operands[0], second, if_false, depth + 1);
    enter(second);
    return branch_on_likely(source->operands[1], if_true, if_false, depth + 1);
  }
  const bool compares = source != nullptr && ir::form(source->op) == ir::Form::IntegerCompare;
  const Ref branch =
      LLVMBuildCondBr(builder_, compares ? emit_pure(*source) : get(condition), if_true, if_false);
  const std::string_view name = "branch_weights";
  std::array weights = {LLVMMDStringInContext2(context_, name.data(), name.size()),
                        LLVMValueAsMetadata(constant(ir::i32, 2000)),
                        LLVMValueAsMetadata(constant(ir::i32, 1))};
  const LLVMMetadataRef node = LLVMMDNodeInContext2(context_, weights.data(), weights.size());
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context_, "prof", 4), LLVMMetadataAsValue(context_, node));
}

void Emitter::emit_construct(const ir::Instruction& construct) {
  const ir::Label label = construct.immediate;
  ends_[label] = new_destination(construct.results);
  if (construct.op == Op::If && LLVMIsAConstantInt(held(construct.operands[0])) != nullptr) {
    // LLVM's builder computes with constant vectors, which ours cannot.
    emit(construct.regions[LLVMIsNull(held(construct.operands[0])) != 0 ? 1 : 0]);
  } else if (construct.op == Op::If) {
    const std::array arms = {new_block(), new_block()};
    if (construct.attributes.likely) {
      branch_on_likely(construct.operands[0], arms[0], arms[1]);
    } else {
      LLVMBuildCondBr(builder_, get(construct.operands[0]), arms[0], arms[1]);
    }
    for (size_t arm = 0; arm < arms.size(); ++arm) {
      enter(arms[arm]);
      emit(construct.regions[arm]);
    }
  } else if (construct.op == Op::Loop) {
    Loop outer = std::exchange(loop_, {LLVMGetInsertBlock(builder_), loop_.depth + 1});
    restarts_[label] = new_destination(construct.regions[0].parameters);
    jump(restarts_[label], construct.operands);
    enter(restarts_[label].block);
    if (function_.waits_for_blocks && ir::contains(construct, may_poll)) leave_if_abandoned();
    if (prefetches_walks_) prefetch_walks(construct.regions[0]);
    emit(construct.regions[0]);
    loop_ = std::move(outer);
  } else {
    emit(construct.regions[0]);
  }
  enter(ends_[label].block);
}

}  // namespace anywarp::llvm_target
