#include "passes/vector/merge_accesses.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/builder.h"
#include "passes/dead_code.h"
#include "passes/vector/strides.h"
#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Space;
using ir::Value;

constexpr unsigned word_bytes = 4;
constexpr unsigned most_bytes = 16;
constexpr size_t most_open_groups = 32;

struct Element {
  Value value;
  size_t position = 0;  // Of its access in the region.
};

// Accesses at constant distances from one base, any of which could take the place of any other in the code.
struct Group {
  Op op = Op::Load;
  ir::Attributes attributes;
  Value base;
  unsigned element_bytes = 0;
  unsigned piece_bytes = 0;             // The most that a thread should move at once.
  std::map<int64_t, Element> elements;  // By offset.
};

class Merger {
 public:
  explicit Merger(ir::Function& function)
      : function_(function),
        uniformity_(function, gang_lanes),
        strides_(function, uniformity_, true),
        sums_(function.value_count()) {}

  void visit(ir::Region& region) {
    for (Instruction& instruction : region.instructions) {
      if (instruction.op == Op::Add) {
        if (const auto bits = function_.constant_bits(instruction.operands[1])) {
          const int64_t offset = sign_extend(*bits, function_.type(instruction.result()).bits());
          if (offset > -(1 << 30) && offset < 1 << 30)
            sums_[instruction.result().id] = {instruction.operands[0], offset};
        }
      }
      for (ir::Region& nested : instruction.regions) visit(nested);
    }

    std::vector<Instruction> code = std::exchange(region.instructions, {});
    merged_.clear();
    is_merged_.assign(code.size(), false);
    for (size_t position = 0; position < code.size(); ++position) note(code[position], position);
    for (size_t position = 0; position < code.size(); ++position) {
      if (const auto found = merged_.find(position); found != merged_.end())
        std::ranges::move(found->second.instructions, std::back_inserter(region.instructions));
      if (!is_merged_[position]) region.instructions.push_back(std::move(code[position]));
    }
  }

 private:
  struct Sum {
    Value base;
    int64_t offset = 0;
  };

  // The group of this access alone, if it may join one.
  std::optional<Group> describe(const Instruction& access, size_t position) const {
    const ir::Attributes attributes = access.attributes;
    if ((access.op != Op::Load && access.op != Op::Store) || attributes.order != ir::Order::Plain ||
        (attributes.space != Space::Global && attributes.space != Space::Shared)) {
      return std::nullopt;
    }
    const Value address = access.operands[0];
    const auto data =
        access.op == Op::Load ? std::span(access.results) : std::span(access.operands).subspan(1);
    const Sum sum = sums_[address.id].base ? sums_[address.id] : Sum{address};
    Group group{access.op, attributes, sum.base, function_.type(data[0]).bytes(), most_bytes};
    if (const auto stride = strides_[address])
      group.piece_bytes = std::min<int64_t>(most_bytes, std::abs(stride->step));
    if (group.piece_bytes < 2 * group.element_bytes) return std::nullopt;
    if (group.element_bytes >= word_bytes && data.size() * group.element_bytes >= most_bytes)
      return std::nullopt;
    for (size_t i = 0; i < data.size(); ++i)
      group.elements[sum.offset + i * group.element_bytes] = {data[i], position};
    return group;
  }

  static bool can_join(const Group& group, const Group& other) {
    const auto is_in_line = [&](const auto& element) {
      const int64_t distance = element.first - group.elements.begin()->first;
      return distance % group.element_bytes == 0 && !group.elements.contains(element.first);
    };
    return group.op == other.op && group.attributes == other.attributes && group.base == other.base &&
           group.element_bytes == other.element_bytes && std::ranges::all_of(other.elements, is_in_line);
  }

  static bool can_pass(const Group& group, const Instruction& instruction) {
    if (!ir::is_memory_access(instruction.op))
      return !ir::is_construct(instruction.op) && !has_effect(instruction) &&
             !ir::is_warp_operation(instruction.op);
    const ir::Attributes& attributes = instruction.attributes;
    if (attributes.order != ir::Order::Plain) return false;
    return attributes.space != group.attributes.space || attributes.invariant || group.attributes.invariant ||
           (instruction.op == Op::Load && group.op == Op::Load);
  }

  // The region's terminator closes every group.
  void note(const Instruction& instruction, size_t position) {
    if (ir::is_pure(instruction.op)) return;
    std::optional<Group> own = describe(instruction, position);
    for (Group& group : std::exchange(open_, {})) {
      if (own && can_join(group, *own)) {
        group.elements.merge(own->elements);
        own.reset();
      } else if (!can_pass(group, instruction) || open_.size() == most_open_groups) {
        close(group);
        continue;
      }
      open_.push_back(std::move(group));
    }
    if (own) open_.push_back(std::move(*own));
  }

  void close(const Group& group) {
    std::vector<Element> row;
    for (const auto& [offset, element] : group.elements) {
      row.push_back(element);
      if (group.elements.contains(offset + group.element_bytes)) continue;
      merge(group, offset - (row.size() - 1) * group.element_bytes, row);
      row.clear();
    }
  }

  void merge(const Group& group, int64_t start, std::span<const Element> row) {
    const bool is_one_access = row.front().position == row.back().position;
    const unsigned bytes = group.element_bytes;
    if (is_one_access && (bytes >= word_bytes || row.size() * bytes < word_bytes)) return;
    for (const Element& element : row) is_merged_[element.position] = true;
    while (!row.empty()) {
      size_t count = std::min<size_t>(row.size(), group.piece_bytes / bytes);
      if (bytes < word_bytes && count * bytes > word_bytes) count -= count % (word_bytes / bytes);
      const auto [first, last] = std::ranges::minmax(row.first(count), {}, &Element::position);
      ir::Builder builder(function_, merged_[group.op == Op::Load ? first.position : last.position]);
      emit_piece(builder, group, builder.apply_constant(Op::Add, group.base, start), row.first(count));
      start += count * bytes;
      row = row.subspan(count);
    }
  }

  static void emit_piece(ir::Builder& builder, const Group& group, Value address,
                         std::span<const Element> piece) {
    const unsigned bytes = group.element_bytes;
    const size_t per_unit = bytes < word_bytes && piece.size() * bytes >= word_bytes ? word_bytes / bytes : 1;
    const ir::Type element = ir::integer_type(8 * bytes);
    const ir::Type unit = per_unit == 1 ? builder.type(piece[0].value) : ir::i32;
    ir::Attributes attributes = group.attributes;
    attributes.unaligned = piece.size() > 1;

    if (group.op == Op::Load) {
      const ir::Values units =
          builder.emit(Op::Load, std::vector(piece.size() / per_unit, unit), {address}, attributes);
      for (size_t i = 0; i < piece.size(); ++i) {
        Value value = units[i / per_unit];
        if (per_unit > 1)
          value =
              builder.resize(element, builder.apply_constant(Op::ShrU, value, i % per_unit * element.bits()));
        builder.define(piece[i].value, builder.bitcast(builder.type(piece[i].value), value));
      }
      return;
    }
    ir::Values operands = {address};
    for (size_t i = 0; i < piece.size(); ++i) {
      Value value = builder.bitcast(per_unit == 1 ? unit : element, piece[i].value);
      if (per_unit > 1)
        value = builder.apply_constant(Op::Shl, builder.resize(unit, value), i % per_unit * element.bits());
      if (i % per_unit == 0) {
        operands.push_back(value);
      } else {
        operands.back() = builder.bit_or(operands.back(), value);
      }
    }
    builder.emit(Op::Store, {}, operands, attributes);
  }

  ir::Function& function_;
  Uniformity uniformity_;
  Strides strides_;
  std::vector<Sum> sums_;

  // Of the current region.
  std::vector<Group> open_;
  std::map<size_t, ir::Region> merged_;  // What goes before the instruction at each position.
  std::vector<bool> is_merged_;
};

}  // namespace

void merge_accesses(ir::Function& function) { Merger(function).visit(function.body); }

}  // namespace anywarp::passes
