#pragma once

#include <array>

#include "ir/function.h"
#include "passes/thread_values.h"
#include "target/spirv/description.h"
#include "target/spirv/interface.h"
#include "target/spirv/module_writer.h"

namespace anywarp::spirv {

// Translates legalised IR instruction by instruction.
// An i8, an i16 or an f16 is held zero-extended in 32 bits, so no device needs arithmetic on them.
class Emitter {
 public:
  Emitter(const ir::Function& function, const Interface& kernel, const Description& device);
  std::string run();

 private:
  // emit.cpp: types, values and control flow.
  struct Construct {
    Id merge = 0;
    Id restart = 0;
    std::vector<Words> incoming;  // For each result, pairs of a value and the block that it comes from.
    ir::Values next;              // The operands of the loop's `continue`.
    bool seems_to_repeat = false;
  };

  Id integer_type(unsigned bits) { return module_.type(spv::Op::OpTypeInt, {bits, 0}); }
  Id float_type(unsigned bits);
  Id vector_type(Id element, unsigned count) {
    return count == 1 ? element : module_.type(spv::Op::OpTypeVector, {element, count});
  }
  Id type_of(ir::Type type);
  Id declare_type(ir::Type type);
  Id constant(ir::Type type, uint64_t bits);
  Id number(Word word) { return constant(ir::i32, word.bits); }
  Id id_of(ir::Value value);
  void start_block(Id label);
  void emit_region(const ir::Region& region);
  void emit_instruction(const ir::Instruction& instruction);
  void emit_construct(const ir::Instruction& instruction);
  void emit_loop_region(const ir::Instruction& loop, Construct& construct);
  void emit_jump(const ir::Instruction& jump);
  Id load_builtin(spv::BuiltIn builtin, Id type);
  Id emit_geometry(const ir::Instruction& instruction);
  Id emit_varying_zero();
  void set_float_modes();

  // emit_arithmetic.cpp
  Id emit_lanewise(const ir::Instruction& instruction);
  Id emit_special(const ir::Instruction& instruction, Id type, Words operands);
  Id emit_resize(ir::Op op, ir::Type from, ir::Type to, Id value);
  Id unpack_half(Id word);
  Id pack_half(Id half);
  Id emit_float_conversion(ir::Type from, ir::Type to, Id value);
  Id reinterpret(ir::Type from, ir::Type to, Id value);

  // emit_memory.cpp
  // The unit in which an access reaches memory: an integer, a vector of words or a float.
  struct Element {
    unsigned bytes = 4;
    unsigned count = 1;
    bool is_float = false;

    unsigned size() const { return bytes * count; }
    auto operator<=>(const Element&) const = default;
  };

  Id element_type(Element element, ir::Space space);
  Element element_for(const ir::Instruction& access, ir::Type type, size_t count) const;
  bool has_layout(ir::Space space) const {
    return space == ir::Space::Shared ? features_.shared_layout : space != ir::Space::Local;
  }
  Id array_index(ir::Value address, unsigned element_bytes, uint32_t index);
  Id block_type(Id member);
  Id array_variable(ir::Space space, Element element);
  Id pointer_to(const ir::Instruction& access, Element element, unsigned index = 0);
  Words access_operands(const ir::Instruction& access, Element element, Words operands);
  bool is_atomic(const ir::Instruction& access, ir::Type type) const;
  void emit_load(const ir::Instruction& load);
  void emit_store(const ir::Instruction& store);
  Id emit_atomic(const ir::Instruction& access, ir::Type type);
  void emit_fence(ir::Attributes attributes, bool after_reads, bool before_writes);
  void emit_barrier(spv::Scope scope);

  // emit_subgroups.cpp
  void require_subgroups();
  Id emit_subgroup_geometry(uint32_t axis);
  Id emit_shuffle(const ir::Instruction& shuffle);
  Id emit_ballot(const ir::Instruction& ballot);

  const ir::Function& function_;
  const Interface& kernel_;
  const Features& features_;
  const Behaviour& behaviour_;
  Id varying_zero_ =
      0;  // On such a device, past the first branch: a 0 that it cannot tell is the same for all.
  ModuleWriter module_;
  std::array<std::array<Id, 7>, 2> types_{};  // Integers and floats, by the logarithm of their width.
  std::vector<Id> ids_;
  std::vector<const ir::Instruction*> definitions_;
  std::vector<Construct> constructs_;
  passes::ThreadValues thread_values_;
  Id block_ = 0;
  std::set<unsigned> float_widths_;
  std::map<spv::BuiltIn, Id> builtins_;
  std::map<std::pair<ir::Space, Element>, Id> arrays_;
  std::map<Id, Id> read_only_blocks_;
  unsigned shared_unit_;
  bool may_have_published_ = false;  // Whether global memory may have been written or acquired by now.
};

}  // namespace anywarp::spirv
