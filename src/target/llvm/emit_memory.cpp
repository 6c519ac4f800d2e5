#include <algorithm>

#include "support/bits.h"
#include "support/error.h"
#include "target/llvm/add_floats.h"
#include "target/llvm/emitter.h"

namespace anywarp::llvm_target {
namespace {

using ir::AtomicOp;
using ir::Op;
using ir::Order;
using ir::Space;

constexpr unsigned undivided_bytes = 16;
constexpr uint64_t longest_step = 64;
constexpr int64_t walk_prefetch_bytes = 1024;

LLVMAtomicOrdering ordering(Order order) {
  constexpr std::array orderings = {
      LLVMAtomicOrderingMonotonic,      LLVMAtomicOrderingMonotonic,
      LLVMAtomicOrderingAcquire,        LLVMAtomicOrderingRelease,
      LLVMAtomicOrderingAcquireRelease, LLVMAtomicOrderingSequentiallyConsistent};
  return orderings[static_cast<size_t>(order)];
}

LLVMAtomicRMWBinOp operation(AtomicOp op) {
  switch (op) {
    case AtomicOp::Add: return LLVMAtomicRMWBinOpAdd;
    case AtomicOp::MinS: return LLVMAtomicRMWBinOpMin;
    case AtomicOp::MinU: return LLVMAtomicRMWBinOpUMin;
    case AtomicOp::MaxS: return LLVMAtomicRMWBinOpMax;
    case AtomicOp::MaxU: return LLVMAtomicRMWBinOpUMax;
    case AtomicOp::And: return LLVMAtomicRMWBinOpAnd;
    case AtomicOp::Or: return LLVMAtomicRMWBinOpOr;
    case AtomicOp::Xor: return LLVMAtomicRMWBinOpXor;
    case AtomicOp::Increment: return LLVMAtomicRMWBinOpUIncWrap;
    case AtomicOp::Decrement: return LLVMAtomicRMWBinOpUDecWrap;
    default: return LLVMAtomicRMWBinOpXchg;
  }
}

}  // namespace

Emitter::Ref Emitter::base_of(Space space) const {
  ANYWARP_ASSERT(space != Space::Global && space != Space::Generic);
  return LLVMGetParam(body_, space == Space::Parameter ? 0 : space == Space::Shared ? 1 : 2);
}

Emitter::Ref Emitter::offset_pointer(Ref pointer, int64_t bytes) {
  Ref offset = constant(ir::i64, bytes);
  return bytes == 0 ? pointer : LLVMBuildGEP2(builder_, type(ir::i8), pointer, &offset, 1, "");
}

// A valid offset is small, so a small constant that was added to it can be added after widening instead,
// where it becomes the instruction's displacement.
Emitter::Ref Emitter::pointer(Space space, ir::Value address) {
  if (space == Space::Global)
    return LLVMBuildIntToPtr(builder_, get(address), LLVMPointerTypeInContext(context_, 0), "");
  int64_t displacement = 0;
  if (const ir::Instruction* sum = definitions_[address.id]; sum != nullptr && sum->op == Op::Add) {
    const int64_t added = sign_extend(function_.constant_bits(sum->operands[1]).value_or(0), 32);
    if (added != 0 && std::abs(added) < 1 << 28) {
      displacement = added;
      address = sum->operands[0];
    }
  }
  Ref offset = LLVMBuildSExt(builder_, get(address), type(ir::i64), "");
  return offset_pointer(LLVMBuildGEP2(builder_, type(ir::i8), base_of(space), &offset, 1, ""), displacement);
}

void Emitter::prefetch(Ref place) {
  call("llvm.prefetch", {LLVMTypeOf(place)},
       {place, constant(ir::i32, 0), constant(ir::i32, 3), constant(ir::i32, 1)});
}

// Where each thread walks a short list, a wrong guess at its end keeps the processor from running ahead. The
// lists of the next threads usually follow it.
void Emitter::prefetch_walks(const ir::Region& loop) {
  for (const ir::Value parameter : loop.parameters) {
    const auto uses_it = [&](const ir::Instruction& each) {
      return !each.operands.empty() && each.operands[0] == parameter;
    };
    const auto reads = [&](const ir::Instruction& each) {
      return each.op == Op::Load && each.attributes.space == Space::Global && uses_it(each);
    };
    const auto advances = [&](const ir::Instruction& each) {
      return each.op == Op::Add && uses_it(each) &&
             function_.constant_bits(each.operands[1]).value_or(UINT64_MAX) <= longest_step &&
             std::ranges::count(loop.instructions.back().operands, each.result()) != 0;
    };
    if (std::ranges::any_of(loop.instructions, reads) && std::ranges::any_of(loop.instructions, advances))
      prefetch(offset_pointer(pointer(Space::Global, parameter), walk_prefetch_bytes));
  }
}

Emitter::Ref Emitter::load(LLVMTypeRef of, Ref from, unsigned alignment) {
  const Ref value = LLVMBuildLoad2(builder_, of, from, "");
  LLVMSetAlignment(value, alignment);
  return value;
}

Emitter::Ref Emitter::store(Ref value, Ref to, unsigned alignment) {
  const Ref instruction = LLVMBuildStore(builder_, value, to);
  LLVMSetAlignment(instruction, alignment);
  return instruction;
}

// CUB publishes a 64-bit value together with its status, and must never see half of that. LLVM does not split
// a volatile access, and an aligned one of this size is atomic on processors with AVX.
void Emitter::emit_undivided_access(const ir::Instruction& access, std::span<const ir::Value> data,
                                    Ref place) {
  LLVMTypeRef whole = LLVMVectorType(type(function_.type(data[0])), data.size());
  const auto index = [&](size_t i) { return LLVMConstInt(type(ir::i32), i, 0); };
  if (access.op == Op::Load) {
    const Ref vector = load(whole, place, undivided_bytes);
    LLVMSetVolatile(vector, 1);
    emit_fence(access.attributes);
    for (size_t i = 0; i < data.size(); ++i)
      set(data[i], LLVMBuildExtractElement(builder_, vector, index(i), ""));
    return;
  }
  Ref vector = LLVMConstNull(whole);
  for (size_t i = 0; i < data.size(); ++i)
    vector = LLVMBuildInsertElement(builder_, vector, get(data[i]), index(i), "");
  emit_fence(access.attributes);
  LLVMSetVolatile(store(vector, place, undivided_bytes), 1);
}

void Emitter::emit_scalar_access(const ir::Instruction& access) {
  const bool is_load = access.op == Op::Load;
  const auto data = is_load ? std::span(access.results) : std::span(access.operands).subspan(1);
  const ir::Type element = function_.type(data[0]);
  const Ref start = pointer(access.attributes.space, access.operands[0]);
  const Order order = access.attributes.order;
  if (order != Order::Plain && data.size() * element.bytes() == undivided_bytes) {
    return emit_undivided_access(access, data, start);
  }
  for (size_t i = 0; i < data.size(); ++i) {
    const Ref place = offset_pointer(start, i * element.bytes());
    const unsigned alignment = access.attributes.unaligned ? 1 : element.bytes();
    const Ref done = is_load ? load(type(element), place, alignment) : store(get(data[i]), place, alignment);
    if (order != Order::Plain) LLVMSetOrdering(done, ordering(order));
    if (access.attributes.space == Space::Parameter) {
      const Ref empty = LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, nullptr, 0));
      LLVMSetMetadata(done, LLVMGetMDKindIDInContext(context_, "invariant.load", 14), empty);
    }
    if (is_load) set(data[i], done);
  }
}

Emitter::Ref Emitter::emit_add_floats(Ref places, Ref terms) {
  const unsigned count = LLVMGetVectorSize(LLVMTypeOf(terms));
  const Ref room = scratch_slot(LLVMArrayType2(type(ir::f32), count + 2 * add_floats_margin), 0);
  std::array arguments = {places, offset_pointer(room, add_floats_margin * sizeof(float)),
                          constant(ir::i32, count)};
  std::array parameters = {LLVMTypeOf(places), LLVMTypeOf(places), type(ir::i32)};
  const LLVMTypeRef signature =
      LLVMFunctionType(LLVMVoidTypeInContext(context_), parameters.data(), parameters.size(), 0);
  store(terms, arguments[1]);
  LLVMBuildCall2(builder_, signature, place_field(offsetof(BlockPlace, add_floats)), arguments.data(),
                 arguments.size(), "");
  return load(LLVMTypeOf(terms), arguments[1]);
}

void Emitter::emit_atomic(const ir::Instruction& atomic) {
  const ir::Attributes& attributes = atomic.attributes;
  const ir::Type of = function_.type(atomic.result());
  const Ref place = pointer(attributes.space, atomic.operands[0]);
  if (of.is_vector()) return set(atomic.result(), emit_add_floats(place, get(atomic.operands[1])));
  const auto bits = [&](size_t index) {
    return LLVMBuildBitCast(builder_, get(atomic.operands[index]), type(ir::integer_type(of.bits())), "");
  };
  const LLVMAtomicOrdering order = ordering(attributes.order);
  Ref old = nullptr;
  if (attributes.atomic == AtomicOp::CompareExchange) {
    const LLVMAtomicOrdering on_failure = order == LLVMAtomicOrderingRelease ? LLVMAtomicOrderingMonotonic
                                          : order == LLVMAtomicOrderingAcquireRelease
                                              ? LLVMAtomicOrderingAcquire
                                              : order;
    const Ref expected = bits(1);
    old = LLVMBuildExtractValue(
        builder_, LLVMBuildAtomicCmpXchg(builder_, place, expected, bits(2), order, on_failure, 0), 0, "");
  } else {
    ANYWARP_ASSERT(!of.is_float() || attributes.atomic == AtomicOp::Exchange);
    old = LLVMBuildAtomicRMW(builder_, operation(attributes.atomic), place, bits(1), order, 0);
  }
  set(atomic.result(), LLVMBuildBitCast(builder_, old, type(of), ""));
}

void Emitter::emit_fence(ir::Attributes attributes) {
  if (attributes.order > Order::Relaxed) LLVMBuildFence(builder_, ordering(attributes.order), 0, "");
}

}  // namespace anywarp::llvm_target
