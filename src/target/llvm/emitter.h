#pragma once

#include <llvm-c/Core.h>

#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "ir/function.h"
#include "passes/bounds.h"
#include "target/llvm/legalize.h"

namespace anywarp::llvm_target {

// Translates legalized IR into an LLVM module, as abi.h describes it.
class Emitter {
 public:
  Emitter(const ir::Function& function, const Vectors& vectors, bool prefetches, LLVMModuleRef module);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { LLVMDisposeBuilder(builder_); }

  void run(const Needs& needs);

 private:
  using Ref = LLVMValueRef;
  using Refs = std::vector<LLVMValueRef>;

  // Where a jump goes, and the phis that take its operands.
  struct Destination {
    LLVMBasicBlockRef block = nullptr;
    Refs phis;
  };

  // emitter.cpp: types, values and control flow.
  LLVMTypeRef type(ir::Type of) const;
  LLVMTypeRef held_type(ir::Type of) const;
  Ref constant(ir::Type of, uint64_t bits) const;
  const ir::Instruction* source_of(ir::Value value, ir::Op op) const;  // Its definition, if that is an `op`.
  Ref held(ir::Value value) const;
  Ref get(ir::Value value);
  Ref as_mask(Ref kept);
  void set(ir::Value value, Ref to);
  Ref call(const char* intrinsic, std::vector<LLVMTypeRef> overloads, Refs arguments);
  Ref shuffle(Ref first, Ref second, std::span<const int> picks);
  Ref slice(Ref vector, unsigned first, unsigned count);
  Ref splat(Ref value, unsigned lanes);
  Ref mask_bits(ir::Value mask);
  Ref bits_mask(Ref bits, unsigned lanes);
  Ref stack_slot(LLVMTypeRef of);
  Ref scratch_slot(LLVMTypeRef of, unsigned slot);
  Ref spill(Ref vector, unsigned slot);
  Ref element_of(Ref spilled, LLVMTypeRef of, Ref lane);
  LLVMBasicBlockRef new_block() { return LLVMAppendBasicBlockInContext(context_, body_, ""); }
  void enter(LLVMBasicBlockRef block);
  Destination new_destination(const ir::Values& values);
  void jump(Destination& destination, const ir::Values& operands);
  void cut_block();
  void emit(const ir::Region& region);
  Ref place_field(size_t offset);
  Ref read_clock();
  void leave_if_abandoned();
  void branch_on_likely(ir::Value condition, LLVMBasicBlockRef if_true, LLVMBasicBlockRef if_false,
                        unsigned depth = 0);
  void emit_construct(const ir::Instruction& construct);

  // emit_arithmetic.cpp
  bool is_surplus(ir::Op op, ir::Value operand);
  Ref load_constant(ir::Value value);
  Ref emit_pure(const ir::Instruction& instruction);
  Ref dot_bytes(ir::Type of, Ref a, Ref b);
  Ref emit_integer(ir::Op op, ir::Type of, Ref a, Ref b, bool is_b_uniform);
  Ref emit_float(const ir::Instruction& instruction, Refs operands);
  Ref emit_conversion(ir::Op op, ir::Type to, Ref value);
  Ref emit_lane_operation(const ir::Instruction& instruction);
  Ref extract_lane(ir::Value vector, ir::Value index);
  Ref permute_lanes(ir::Value vector, ir::Value picks);
  Ref coarse_picks(ir::Value picks, unsigned group);
  Ref lane_ids(ir::Type of, int64_t step = 1) const;

  // emit_memory.cpp
  Ref base_of(ir::Space space) const;
  Ref offset_pointer(Ref pointer, int64_t bytes);
  Ref pointer(ir::Space space, ir::Value address);
  Ref load(LLVMTypeRef of, Ref from, unsigned alignment = 1);
  Ref store(Ref value, Ref to, unsigned alignment = 1);
  void emit_undivided_access(const ir::Instruction& access, std::span<const ir::Value> data, Ref place);
  void emit_scalar_access(const ir::Instruction& access);
  Ref emit_add_floats(Ref places, Ref terms);
  void emit_atomic(const ir::Instruction& atomic);
  void emit_fence(ir::Attributes attributes);

  // emit_lane_memory.cpp
  struct LaneAccess;
  LaneAccess describe(const ir::Instruction& access);
  struct Places;
  Places places_of(const LaneAccess& access);
  Places scattered_places(ir::Value address);
  Ref pointers(const Places& places);
  std::function<Ref(Ref lane)> lane_pointers(const LaneAccess& access);
  Refs load_window(const LaneAccess& access);
  Refs transpose(const Refs& rows);
  Refs load_pieces(const LaneAccess& access);
  void store_pieces(const LaneAccess& access, Refs data);
  Refs load_each(const LaneAccess& access);
  Ref gather(const LaneAccess& access, Ref from, ir::Type of);
  Ref gather_short(const LaneAccess& access, const Places& places);
  Refs gather(const LaneAccess& access);
  Ref interleave(const Refs& vectors);
  Ref concatenate(Refs parts);
  Ref call_masked(const char* intrinsic, std::vector<LLVMTypeRef> overloads, Refs before, const Refs& after);
  void store_each(const LaneAccess& access, const Refs& data);
  void store_masked(const LaneAccess& access, Ref data);
  void scatter(const LaneAccess& access, const Refs& data);
  Refs load_lanes(const LaneAccess& access);
  Refs load_within_page(LaneAccess access);
  void prefetch(const LaneAccess& access);
  void prefetch(Ref place);
  void prefetch_walks(const ir::Region& loop);
  void emit_load_lanes(const ir::Instruction& instruction);
  void emit_store_lanes(const ir::Instruction& instruction);

  const ir::Function& function_;
  Vectors vectors_;
  bool prefetches_;
  LLVMModuleRef module_;
  LLVMContextRef context_;
  LLVMBuilderRef builder_;
  LLVMValueRef body_ = nullptr;
  bool unrolls_lanes_;  // Whether an access may take an instruction for each lane, in place of a loop.
  bool prefetches_walks_;
  std::set<ir::Value> shown_constants_;
  unsigned block_length_ = 0;  // In our instructions.
  unsigned loop_count_ = 0;
  Refs values_;
  passes::BoundsTable bounds_;
  std::vector<const ir::Instruction*> definitions_;
  std::map<std::pair<LLVMTypeRef, unsigned>, Ref> scratch_slots_;
  std::vector<Destination> ends_;
  std::vector<Destination> restarts_;

  // The innermost loop, and the vectors that have been put in memory before it.
  struct Loop {
    LLVMBasicBlockRef preheader = nullptr;
    uint32_t depth = 0;
    std::map<ir::Value, Ref> spilled;
  } loop_;
  std::vector<uint32_t> loop_depths_;
};

}  // namespace anywarp::llvm_target
