#pragma once

#include <functional>
#include <set>
#include <span>

#include "ir/builder.h"

namespace anywarp::passes {

// Emits code that a thread can leave at certain sites, and on a later pass through it come back to, with
// its structure kept: a thread that is not running skips what lies between the sites, and steers into the
// constructs that hold its own. All that the code computes is kept in variables.
class Reentry {
 public:
  // The values of the variable `position`. Sites are numbered from 1, and a thread there seeks that site.
  static constexpr uint32_t running = 0;
  static constexpr uint32_t stopped = UINT32_MAX;

  using IsSite = std::function<bool(const ir::Instruction&)>;
  // Emits a site for every thread that may be running, stopped, or seeking this site or a later one.
  // A `continue` may be a site too, and then follows what this emits.
  using EmitSite = std::function<void(const ir::Instruction& site, uint32_t number)>;

  Reentry(ir::Builder& builder, IsSite is_site, EmitSite emit_site);

  uint32_t position() const { return position_; }
  ir::Value is_at(uint32_t number) {
    return builder_.apply_constant(ir::Op::Equal, builder_.get(position_), number);
  }
  void move_to(uint32_t number) { builder_.set(position_, builder_.constant(ir::i32, number)); }

  // Appends the instructions of `code` that need nothing from the others and have no effect, and takes them
  // out. They can then be computed once, ahead of the passes through the rest.
  void hoist(std::vector<ir::Instruction>& code);

  // `code` holds no jump to a construct around it.
  void emit(std::span<const ir::Instruction> code);

  // For the sites, and for the code that follows: the current value of something that `code` defines or uses.
  ir::Value read(ir::Value value);
  void write(ir::Value value, ir::Value to);

  // The variables that may be written on one pass through the code and read on another.
  const std::set<uint32_t>& carried() const { return carried_; }

 private:
  struct Variable {
    uint32_t number = 0;
    uint32_t run = 0;  // Where it is first written.
  };

  uint32_t use(Variable variable);
  uint32_t count_sites(std::span<const ir::Instruction> code) const;
  void emit_plain(const ir::Instruction& instruction);
  void emit_construct(const ir::Instruction& construct,
                      const std::function<void(const ir::Region&, ir::Label)>& fill, ir::Value condition);
  void emit_holder(const ir::Instruction& construct);
  void pass(const ir::Values& from, const ir::Values& to);

  ir::Builder& builder_;
  IsSite is_site_;
  EmitSite emit_site_;
  uint32_t position_;
  uint32_t last_site_ = 0;
  uint32_t run_ = 0;  // Counts the runs of code without a site. It is odd inside one.
  std::map<ir::Value, Variable> variables_;
  std::set<uint32_t> carried_;
  std::map<ir::Label, std::pair<const ir::Instruction*, ir::Label>> constructs_;
};

}  // namespace anywarp::passes
