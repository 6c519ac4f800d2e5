#include "passes/rolling/rolled_loop.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "support/bits.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;
using ir::Values;

constexpr unsigned deepest_formula = 8;
// For fewer values than this, selects are as quick as an array.
constexpr size_t shortest_array = 3;
constexpr ir::Attributes local{.space = ir::Space::Local};

bool are_equal(const Values& values) { return std::ranges::count(values, values[0]) == std::ssize(values); }

// A `column` has one value for each round.
class LoopWriter {
 public:
  LoopWriter(ir::Function& function, const Knowledge& known, const Rounds& rounds)
      : function_(function),
        known_(known),
        rolled_{.local_bytes = function.local_bytes},
        outside_(function, rolled_.code),
        builder_(function, body_),
        count_(rounds.size()),
        round_(function.new_value(ir::i32)),
        flattened_(count_) {
    for (size_t round = 0; round < count_; ++round) {
      size_t index = 0;
      const auto place = [&](Value value) {
        if (round == 0) copies_.push_back(function.new_value(function.type(value)));
        places_[value.id] = {round, copies_[index++]};
      };
      for (const Instruction* instruction : rounds[round]) {
        ir::walk_from(*instruction, [&](const Instruction& each) {
          flattened_[round].push_back(&each);
          std::ranges::for_each(each.results, place);
          for (const ir::Region& region : each.regions) std::ranges::for_each(region.parameters, place);
        });
      }
    }
  }

  // False if it cannot.
  bool add(Instruction instruction) {
    bool is_possible = true;
    const auto rename = [&](Value& value) { value = places_[value.id].copy; };
    ir::walk_from(instruction, [&](Instruction& each) {
      for (size_t i = 0; i < each.operands.size(); ++i) {
        Values column;
        for (const auto& round : flattened_) column.push_back(round[written_]->operands[i]);
        for (size_t round = 0; round < count_; ++round) column[round] = seen_from(round, column[round]);
        // A target can do little with a shuffle whose source it does not know.
        is_possible &= each.op != Op::Shuffle || i == 0 || are_equal(column);
        // What varies is chosen before the construct, where its own values are not yet defined.
        is_possible &= are_equal(column) || std::ranges::all_of(column, [&](Value value) {
                         return defined_.contains(value) || !std::ranges::binary_search(copies_, value);
                       });
        each.operands[i] = choose(column, deepest_formula);
      }
      ++written_;
      std::ranges::for_each(each.results, rename);
      for (ir::Region& region : each.regions) std::ranges::for_each(region.parameters, rename);
    });
    defined_.insert(instruction.results.begin(), instruction.results.end());
    builder_.append(std::move(instruction));
    return is_possible;
  }

  RolledLoop finish(const Values& wanted, size_t own_instructions) {
    std::map<Value, Values> wanted_by_copy;
    for (const Value value : wanted) wanted_by_copy[places_[value.id].copy].push_back(value);
    Instruction loop{Op::Loop, {}, function_.new_label(), {builder_.constant(ir::i32, 0)}};
    Values results;
    std::vector<Instruction> loads;
    for (const auto& [copy, values] : wanted_by_copy) {
      const std::optional<uint32_t> array = allocate_array(values);
      if (array) builder_.store(own_element(*array), copy, local);
      for (const Value value : values) {
        const Place place = places_[value.id];
        if (array) {
          loads.push_back({Op::Load, local, 0, {element(*array, place.round)}, {value}});
        } else {
          loop.results.push_back(value);
          results.push_back(place.round + 1 == count_ ? copy : carry(place));
        }
      }
    }
    body_.parameters = {round_};
    Values next = {builder_.apply_constant(Op::Add, round_, 1)};
    for (const auto& [place, parameter] : carried_) {
      loop.operands.push_back(function_.undefined(function_.type(parameter)));
      body_.parameters.push_back(parameter);
      next.push_back(place.round == every_round
                         ? place.copy
                         : builder_.select(is_among(1U << place.round), place.copy, parameter));
    }
    rolled_.overhead = body_.instructions.size() - own_instructions + carried_.size();
    builder_.if_then(builder_.apply_constant(Op::Equal, next[0], count_),
                     [&] { builder_.break_to(loop.immediate, results); });
    builder_.continue_at(loop.immediate, next);
    loop.regions.push_back(std::move(body_));
    outside_.append(std::move(loop));
    for (Instruction& load : loads) outside_.append(std::move(load));
    return std::move(rolled_);
  }

 private:
  static constexpr size_t every_round = SIZE_MAX;

  // The round that defines a value, and what stands for it in the loop.
  struct Place {
    size_t round = 0;
    Value copy;

    auto operator<=>(const Place&) const = default;
  };

  // An instruction whose operands are columns.
  struct Recipe {
    Instruction model;
    std::vector<Values> operands;
  };

  // A parameter that holds the value from the end of its round on.
  Value carry(Place place) {
    Value& parameter = carried_[place];
    return parameter ? parameter : parameter = function_.new_value(function_.type(place.copy));
  }

  // An array with an element for each round, if that suits the values.
  std::optional<uint32_t> allocate_array(const Values& values) {
    if (count_selects(values) + 1 < shortest_array ||
        !std::ranges::all_of(values, [&](Value each) { return known_.storable.contains(each); })) {
      return std::nullopt;
    }
    const uint32_t start = align_up(rolled_.local_bytes, ir::f32.bytes());
    rolled_.local_bytes = start + count_ * ir::f32.bytes();
    return start;
  }

  Value element(uint32_t array, size_t round) {
    return function_.constant(ir::i32, array + round * ir::f32.bytes());
  }

  Value own_element(uint32_t array) {
    return builder_.add(builder_.apply_constant(Op::Mul, round_, ir::f32.bytes()), element(array, 0));
  }

  Value seen_from(size_t round, Value value) {
    const auto found = places_.find(value.id);
    if (found == places_.end()) return value;
    const Place place = found->second;
    if (place.round == round) return place.copy;
    return carry(place.round + 1 == round ? Place{every_round, place.copy} : place);
  }

  Value is_among(uint32_t rounds) {
    Value& test = tests_[rounds];
    if (test) return test;
    if (std::has_single_bit(rounds))
      return test = builder_.apply_constant(Op::Equal, round_, std::countr_zero(rounds));
    const Value shifted = builder_.apply(Op::ShrU, {builder_.constant(ir::i32, rounds), round_});
    return test = builder_.apply_constant(Op::NotEqual, builder_.apply_constant(Op::And, shifted, 1), 0);
  }

  bool is_number(Value value) const {
    return !function_.type(value).is_float() && function_.type(value).bits() >= 32;
  }

  // The step between constants that rise evenly.
  std::optional<uint64_t> step_of(const Values& column) const {
    const auto bits = [&](Value value) { return function_.constant_bits(value); };
    if (!is_number(column[0]) || !std::ranges::all_of(column, [&](Value each) { return !!bits(each); }))
      return std::nullopt;
    const uint64_t all = low_bits(function_.type(column[0]).bits());
    const uint64_t step = (*bits(column[1]) - *bits(column[0])) & all;
    for (size_t round = 2; round < count_; ++round) {
      if (((*bits(column[round - 1]) + step) & all) != bits(column[round])) return std::nullopt;
    }
    return step;
  }

  const Instruction* formula_of(Value value) const {
    const auto found = known_.formulas.find(value);
    return found == known_.formulas.end() ? nullptr : &found->second;
  }

  // Where one round adds 0 to a base, there is no sum to match those of the others.
  std::optional<Recipe> as_sums(const Values& column) const {
    if (!is_number(column[0])) return std::nullopt;
    Recipe recipe{{Op::Add}, {column, Values(count_, function_.constant(function_.type(column[0]), 0))}};
    for (size_t round = 0; round < count_; ++round) {
      const Instruction* sum = formula_of(column[round]);
      if (sum == nullptr || sum->op != Op::Add || !function_.constant_bits(sum->operands[1])) continue;
      for (const size_t i : {0, 1}) recipe.operands[i][round] = sum->operands[i];
    }
    return recipe.operands[0] == column ? std::nullopt : std::optional(recipe);
  }

  std::optional<Recipe> find_recipe(const Values& column) const {
    const Instruction* model = formula_of(column[0]);
    if (model == nullptr) return as_sums(column);
    Recipe recipe{*model, std::vector<Values>(model->operands.size())};
    for (const Value value : column) {
      const Instruction* formula = formula_of(value);
      if (formula == nullptr || signature_of(function_, *formula) != signature_of(function_, *model))
        return as_sums(column);
      for (size_t i = 0; i < formula->operands.size(); ++i)
        recipe.operands[i].push_back(formula->operands[i]);
    }
    return recipe;
  }

  static size_t count_selects(const Values& column) {
    return std::set(column.begin(), column.end()).size() - 1;
  }

  // In instructions, by the cheapest way.
  size_t cost(const Values& column, unsigned depth) const {
    if (are_equal(column) || chosen_.contains(column)) return 0;
    if (step_of(column)) return 1;
    const std::optional<Recipe> recipe = depth == 0 ? std::nullopt : find_recipe(column);
    const size_t most = count_selects(column);
    if (!recipe) return most;
    size_t total = 1;
    for (const Values& operand : recipe->operands) total += total < most ? cost(operand, depth - 1) : 0;
    return std::min(total, most);
  }

  Value choose(const Values& column, unsigned depth) {
    if (are_equal(column)) return column[0];
    if (const auto found = chosen_.find(column); found != chosen_.end()) return found->second;
    const Value value = compute(column, depth);
    return chosen_[column] = value;
  }

  Value compute(const Values& column, unsigned depth) {
    const ir::Type type = function_.type(column[0]);
    if (const auto step = step_of(column))
      return builder_.add(builder_.apply_constant(Op::Mul, builder_.resize(type, round_), *step), column[0]);
    if (const auto array = allocate_array(column)) {
      for (size_t round = 0; round < count_; ++round)
        outside_.store(element(*array, round), column[round], local);
      return builder_.load(type, own_element(*array), local);
    }
    const std::optional<Recipe> recipe = find_recipe(column);
    if (recipe && cost(column, depth) < count_selects(column)) {
      Values operands;
      for (const Values& operand : recipe->operands) operands.push_back(choose(operand, depth - 1));
      const Instruction& model = recipe->model;
      return builder_.emit_value(model.op, type, operands, model.attributes, model.immediate);
    }
    std::map<Value, uint32_t> users;
    for (size_t round = 0; round < count_; ++round) users[column[round]] |= 1U << round;
    users.erase(column.back());
    Value value = column.back();
    for (const auto& [option, rounds] : users) value = builder_.select(is_among(rounds), option, value);
    return value;
  }

  ir::Function& function_;
  const Knowledge& known_;
  RolledLoop rolled_;
  ir::Builder outside_;
  ir::Region body_;
  ir::Builder builder_;
  size_t count_;
  Value round_;
  Rounds flattened_;  // With nested instructions too.
  size_t written_ = 0;
  Values copies_;  // In rising order.
  std::set<Value> defined_;
  std::unordered_map<uint32_t, Place> places_;  // By the value's id.
  std::map<Place, Value> carried_;
  std::map<uint32_t, Value> tests_;
  std::map<Values, Value> chosen_;
};

}  // namespace

Signature signature_of(const ir::Function& function, const Instruction& instruction) {
  Signature signature{instruction.op, instruction.attributes, instruction.immediate};
  for (const Value operand : instruction.operands) signature.operands.push_back(function.type(operand));
  for (const Value result : instruction.results) signature.results.push_back(function.type(result));
  for (const ir::Region& region : instruction.regions)
    signature.region_sizes.push_back(region.instructions.size());
  return signature;
}

std::optional<RolledLoop> roll(ir::Function& function, const Knowledge& known, const Rounds& rounds,
                               const Values& wanted) {
  LoopWriter writer(function, known, rounds);
  for (const Instruction* instruction : rounds[0]) {
    if (!writer.add(*instruction)) return std::nullopt;
  }
  return writer.finish(wanted, rounds[0].size());
}

}  // namespace anywarp::passes
