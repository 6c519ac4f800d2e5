#include "lower/subroutines.h"

#include <algorithm>
#include <bit>
#include <set>

#include "lower/failure.h"
#include "lower/fault.h"
#include "lower/frame.h"
#include "lower/saved_variables.h"
#include "support/settings.h"

namespace anywarp::lower {
namespace {

// Past this many instructions in all, the calls that lead to the same subroutines share one copy of them.
constexpr uint64_t most_copied_instructions = 10'000;
// Sharing a smaller function costs its caller more in lost structure than it saves.
constexpr uint64_t least_shared_instructions = 1000;

std::vector<uint64_t> sizes_of(const std::vector<ptx::Variable>& variables) {
  std::vector<uint64_t> sizes;
  sizes.reserve(variables.size());
  for (const ptx::Variable& variable : variables) sizes.push_back(variable.size);
  return sizes;
}

// Null unless the instruction calls a function by name.
const ptx::Operand* named_callee(const ptx::Instruction& instruction) {
  using Kind = ptx::Operand::Kind;
  if (instruction.opcode != "call") return nullptr;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind != Kind::List) return operand.kind == Kind::Name ? &operand : nullptr;
  }
  return nullptr;
}

}  // namespace

Subroutines::Subroutines(Kernel& kernel, const Definition& entry)
    : kernel_(kernel),
      writer_(kernel.writer()),
      entry_(entry),
      pointer_(writer_.add_thread_slot()),
      caller_(writer_.add_thread_slot()) {}

Subroutines::Target Subroutines::target_of(const ptx::Function& prototype, Definition definition) {
  return {definition, sizes_of(prototype.results), sizes_of(prototype.parameters)};
}

bool Subroutines::is_subroutine(const Definition& definition) {
  for (const Definition& root : {entry_, definition}) {
    if (!visits_.contains(root.function)) explore(root, 0);
  }
  return visits_.at(definition.function).is_subroutine;
}

// Depth first: a cycle comes back to a function whose visit is still open.
void Subroutines::explore(const Definition& definition, size_t depth) {
  check_call_depth(depth);
  Visit& visit = visits_[definition.function];
  const auto& instructions = kernel_.body_of(definition).instructions;
  std::map<Definition, uint64_t> calls;
  for (const ptx::Instruction& instruction : instructions) {
    const ptx::Operand* const name = named_callee(instruction);
    const std::optional<Definition> callee =
        name == nullptr ? std::nullopt : find_definition(kernel_.linked(), *definition.module, name->name);
    if (!callee) continue;
    if (!visits_.contains(callee->function)) explore(*callee, depth + 1);
    ++calls[*callee];
  }
  visit.size = instructions.size();
  for (const auto& [called, count] : calls) {
    Visit* const callee = &visits_.at(called.function);
    const bool is_costly =
        callee->size >= least_shared_instructions && (count - 1) * callee->size > most_copied_instructions;
    callee->is_subroutine |= callee->is_open || (is_costly && !settings().has_debug("no-shared-calls"));
    if (!callee->is_subroutine)
      visit.size = std::min<uint64_t>(visit.size + count * callee->size, UINT32_MAX);
  }
  visit.is_open = false;
}

// Calls action(variable, offset, type, slot). Sizes alone decide the words, so both sides of a call agree.
template <typename Action>
void Subroutines::for_each_word(const Sizes& sizes, const Action& action) {
  std::map<unsigned, unsigned> counts;
  for (size_t variable = 0; variable < sizes.size(); ++variable) {
    check_argument_size(sizes[variable]);
    for (uint32_t offset = 0; offset < sizes[variable];) {
      const unsigned bytes = std::bit_floor(std::min<uint64_t>(sizes[variable] - offset, 8));
      const auto [word, is_new] = words_.try_emplace({bytes, counts[bytes]++});
      if (is_new) word->second = writer_.add_thread_slot();
      action(variable, offset, ir::integer_type(8 * bytes), word->second);
      offset += bytes;
    }
  }
}

void Subroutines::send(const Sizes& sizes, const Bundle& bundle) {
  std::vector<Cells> variables;
  variables.reserve(bundle.size());
  for (const std::vector<Piece>& pieces : bundle) variables.emplace_back(writer_).write_all(pieces);
  for_each_word(sizes, [&](size_t variable, uint32_t offset, ir::Type type, Slot word) {
    writer_.write(word, variables[variable].read(offset, type));
  });
}

Bundle Subroutines::receive(const Sizes& sizes) {
  Bundle bundle(sizes.size());
  for_each_word(sizes, [&](size_t variable, uint32_t offset, ir::Type type, Slot word) {
    bundle[variable].push_back({offset, writer_.read(word, type)});
  });
  return bundle;
}

void Subroutines::add_site(const Target& target) {
  if (current_ != nullptr) current_->calls.push_back(sites_.size());
  const Site& site = sites_.emplace_back(Site{target, writer_.add_node(), writer_.add_node()});
  writer_.jump(site.departure);
  writer_.enter(site.arrival);
  writer_.enter(writer_.add_node());
}

Bundle Subroutines::call(const Target& target, const Bundle& arguments) {
  send(target.parameters, arguments);
  add_site(target);
  return receive(target.results);
}

Bundle Subroutines::call(const Definition& definition, const Bundle& arguments) {
  return call(target_of(*definition.function, definition), arguments);
}

Bundle Subroutines::call_through(ir::Value pointer, const ptx::Function& prototype, const Bundle& arguments) {
  writer_.write(pointer_, pointer);
  return call(target_of(prototype), arguments);
}

uint64_t Subroutines::lower_all() {
  const size_t own_sites = sites_.size();
  std::map<Target, uint64_t> uses;
  for (const Site& site : sites_) ++uses[site.target];

  uint64_t most_frames = 0;
  Copy shared;
  for (size_t site = 0; site < own_sites; ++site) {
    if (shared.contains(sites_[site].target)) {
      connect(site, shared);
      continue;
    }
    const uint64_t count_before = kernel_.instruction_count();
    Copy copy;
    size_t inner = sites_.size();
    for (connect(site, copy); inner < sites_.size(); ++inner) connect(inner, copy);

    uint64_t frames = 0;
    for (const auto& [target, subroutine] : copy) frames += subroutine->frame_bytes;
    most_frames = std::max(most_frames, frames);
    if ((kernel_.instruction_count() - count_before) * uses[sites_[site].target] > most_copied_instructions)
      shared.merge(copy);
  }

  if (find_reentries()) kernel_.stack().make_unbounded();
  for (const Subroutine& subroutine : subroutines_) write_entry_and_exit(subroutine);
  return most_frames;
}

void Subroutines::connect(size_t site, Copy& copy) {
  Subroutine*& callee = copy[sites_[site].target];
  if (callee == nullptr) {
    callee = &subroutines_.emplace_back(
        Subroutine{writer_.add_node(), writer_.add_node(), writer_.add_node(), writer_.add_slots()});
    lower_body(*callee, sites_[site].target);
  }
  sites_[site].callee = callee;
  writer_.enter(sites_[site].departure);
  writer_.write(caller_, writer_.builder().constant(ir::i32, callee->callers.size()));
  writer_.jump(callee->entry);
  callee->callers.push_back(site);
}

void Subroutines::lower_body(Subroutine& subroutine, const Target& target) {
  current_ = &subroutine;
  kernel_.stack().start_frame(subroutine.base);
  writer_.enter(subroutine.body);
  if (target.definition.module == nullptr) return choose_function(target, subroutine.exit);
  kernel_.move_to({target.definition.module, target.definition.function->name});
  send(target.results, inline_call(kernel_, target.definition, receive(target.parameters)));
  writer_.jump(subroutine.exit);
  subroutine.frame_bytes = kernel_.stack().frame_bytes();
}

// The arguments and the results pass through untouched.
void Subroutines::choose_function(const Target& prototype, uint32_t exit) {
  const ptx::LinkedModule& linked = kernel_.linked();
  std::vector<GraphWriter::Case> cases;
  std::vector<Target> targets;
  for (const Definition& taken : linked.address_taken()) {
    const std::optional<Definition> defined =
        taken.function->is_defined() ? taken : find_in_library(taken.function->name);
    if (!defined || target_of(*defined->function) != prototype) continue;
    cases.push_back({linked.address_of(taken), writer_.add_node()});
    targets.push_back(target_of(*defined->function, *defined));
  }
  if (cases.empty()) return stop_with(kernel_, Fault::BadCall);

  writer_.branch_among(pointer_, ir::i64, cases);
  const uint32_t bad = writer_.add_node();
  for (size_t i = 0; i < cases.size(); ++i) {
    const uint32_t good = writer_.add_node();
    writer_.enter(cases[i].target);
    writer_.branch(
        writer_.builder().apply_constant(ir::Op::Equal, writer_.read(pointer_, ir::i64), cases[i].least),
        good, bad);
    writer_.enter(good);
    add_site(targets[i]);
    writer_.jump(exit);
  }
  writer_.enter(bad);
  stop_with(kernel_, Fault::BadCall);
}

// Returns whether there is any.
bool Subroutines::find_reentries() {
  bool is_any = false;
  for (const Subroutine& start : subroutines_) {
    std::set<const Subroutine*> reached = {&start};
    for (std::vector<const Subroutine*> pending = {&start}; !pending.empty();) {
      const Subroutine& next = *pending.back();
      pending.pop_back();
      for (const size_t call : next.calls) {
        Site& site = sites_[call];
        if (site.callee == &start) is_any = site.may_reenter_caller = true;
        if (reached.insert(site.callee).second) pending.push_back(site.callee);
      }
    }
  }
  return is_any;
}

void Subroutines::write_entry_and_exit(const Subroutine& subroutine) {
  Stack& stack = kernel_.stack();
  ir::Builder& build = writer_.builder();
  writer_.enter(subroutine.entry);
  const Slot caller = writer_.keep(writer_.read(caller_, ir::i32));
  writer_.write(subroutine.base, stack.top());
  stack.raise_top(build.apply_constant(ir::Op::Add, stack.top(), subroutine.frame_bytes));
  writer_.jump(subroutine.body);

  writer_.enter(subroutine.exit);
  stack.set_top(build.apply_constant(ir::Op::Sub, stack.top(), subroutine.frame_bytes));
  std::vector<GraphWriter::Case> cases;
  cases.reserve(subroutine.callers.size());
  for (const size_t site : subroutine.callers) cases.push_back({cases.size(), sites_[site].arrival});
  writer_.branch_among(caller, ir::i32, cases);
}

uint32_t Subroutines::save_variables(ir::Graph& graph) const {
  std::vector<CallEdge> all_calls;
  all_calls.reserve(sites_.size());
  for (const Site& site : sites_)
    all_calls.push_back({site.departure, site.arrival, site.may_reenter_caller});
  if (std::ranges::none_of(all_calls, &CallEdge::may_reenter)) return 0;
  std::vector<uint32_t> entries;
  entries.reserve(subroutines_.size());
  for (const Subroutine& subroutine : subroutines_) entries.push_back(subroutine.entry);
  return save_across_calls(graph, entries, all_calls, writer_.thread_variables(),
                           writer_.variable_of(kernel_.stack().top_slot()).value());
}

}  // namespace anywarp::lower
