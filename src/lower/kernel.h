#pragma once

#include <map>
#include <unordered_map>

#include "lower/graph_writer.h"
#include "lower/library.h"
#include "lower/lower.h"
#include "lower/stack.h"
#include "lower/subroutines.h"

namespace anywarp::lower {

struct Pointer {
  ir::Space space = ir::Space::Generic;
  ir::Value address;
};

// What a kernel does with named barriers. How each one is lowered depends on all the others.
struct BarrierUse {
  bool has_counts = false;
  uint32_t split = 0;  // A bit for each barrier at which a warp may arrive without waiting.

  bool operator==(const BarrierUse&) const = default;
};

// Places in shared memory, in their order after the kernel's variables. What lies between the first and the
// last takes room only if it is used, and does not count against the program's limits.
enum class SharedPlace : uint8_t { EndOfVariables, BarrierState, GroupScratch, Dynamic };

// What the functions that are inlined into one kernel share: its graph, and the layout of its memory.
class Kernel {
 public:
  // The instruction being lowered, for messages.
  struct Place {
    const ptx::Module* module = nullptr;
    std::string_view text;
  };

  Kernel(const ptx::LinkedModule& linked, const Definition& definition, BarrierUse planned_barriers);

  const ptx::LinkedModule& linked() const { return linked_; }
  GraphWriter& writer() { return writer_; }
  Stack& stack() { return stack_; }
  Subroutines& subroutines() { return subroutines_; }
  const Place& place() const { return place_; }
  void move_to(Place place) { place_ = place; }

  const BarrierUse& planned_barriers() const { return planned_barriers_; }
  BarrierUse& found_barriers() { return found_barriers_; }

  const ptx::Body& body_of(const Definition& definition);
  // Starts and ends an inlined copy of a function. `leave` frees the local memory allocated since `enter`.
  const ptx::Body& enter(const Definition& definition);
  void leave();
  uint64_t instruction_count() const { return instruction_count_; }

  uint32_t allocate_parameter(const ptx::Variable& variable);

  // The address of a variable in shared, global or constant space. Only those that are used take room.
  Pointer address_of(const ptx::Variable& variable);
  ir::Value hidden_argument(HiddenArgument::Kind kind, std::string_view variable = {});
  // Known only once the whole kernel is lowered, and then a constant.
  ir::Value shared_offset(SharedPlace place);
  // The device runtime keeps a status for each thread.
  ir::Value exchange_last_error(ir::Value status);

  // Once the kernel's own code has ended, these follow in turn.
  void lower_subroutines();
  LoweredKernel finish() &&;

 private:
  // Returns where dynamic shared memory starts.
  uint32_t settle_shared_places();

  const ptx::LinkedModule& linked_;
  const ptx::Function& function_;
  Place place_;
  GraphWriter writer_;
  Stack stack_;
  Subroutines subroutines_;
  KernelLayout layout_;
  BarrierUse planned_barriers_;
  BarrierUse found_barriers_;
  std::map<SharedPlace, Slot> shared_places_;
  std::optional<Slot> last_error_;
  uint32_t dynamic_shared_alignment_ = 1;
  uint64_t instruction_count_ = 0;
  std::vector<uint32_t> stack_marks_;  // One for each function that has been entered and not left.
  std::unordered_map<const ptx::Function*, ptx::Body> bodies_;
  std::unordered_map<const ptx::Variable*, uint32_t> shared_offsets_;
  std::map<std::pair<HiddenArgument::Kind, std::string_view>, uint32_t> hidden_offsets_;
};

// These fail the kernel at a limit. The first moves `top` past the bytes, and gives their offset.
uint32_t allocate_bytes(uint32_t& top, uint64_t size, uint64_t alignment, uint32_t limit,
                        std::string_view what);
void check_call_depth(size_t depth);
void check_argument_size(uint64_t bytes);

}  // namespace anywarp::lower
