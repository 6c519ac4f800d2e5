#include <algorithm>
#include <utility>

#include "passes/run_pass.h"
#include "support/bits.h"
#include "target/spirv/address_origins.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

bool is_global_access(const Instruction& instruction) {
  return is_memory_access(instruction.op) && instruction.attributes.space == Space::Global;
}

// The fields of LaunchHeader that every translation can share.
struct HeaderValues {
  Value window_start, window_distance, page_table;
};

// An address known to be in the window gets a twin, its device address. Twins follow the address back through
// sums, selects and loops, so that the window's distance is added once, to the pointer that it all starts
// from. The originals mostly die.
class Translator {
 public:
  Translator(Function& function, const Description& device, const HeaderValues& header, Interface& kernel)
      : function_(function),
        kernel_(kernel),
        header_(header),
        most_translated_(passes::is_enabled("translate-on-host")
                             ? (device.push_constant_bytes - sizeof(LaunchHeader)) / 8
                             : 0),
        twins_(function.value_count()),
        carriers_(function.value_count()),
        tested_bases_(function.value_count()),
        jump_slots_(function.label_count()) {}

  void plan(Variant variant) {
    const Addressing addressing = variant.addressing;
    AddressOrigins origins(function_, variant.suspects);
    std::set<uint32_t> traced_words;
    std::set<uint32_t> pointer_words;
    Values work;
    walk(function_.body, [&](const Instruction& instruction) {
      if (!is_global_access(instruction)) return;
      const Value address = instruction.operands[0];
      const bool is_traced = origins.is_traced(address);
      if (is_traced) origins.collect_arguments(address, traced_words);
      if (const auto word = is_traced ? origins.sole_anchor(address) : std::nullopt)
        pointer_words.insert(*word);
      if (addressing == Addressing::Window || (addressing == Addressing::Traced && is_traced)) {
        work.push_back(address);
      } else {
        tested_bases_[address.id] = origins.base_of(address);
      }
    });
    kernel_.traced_words.assign(traced_words.begin(), traced_words.end());
    kernel_.pointer_words.assign(pointer_words.begin(), pointer_words.end());

    for (size_t i = 0; i < work.size(); ++i) {
      const Value value = work[i];
      if (twins_[value.id] || function_.is_literal(value)) continue;
      twins_[value.id] = function_.new_value(i64);
      carriers_[value.id] = origins.carriers(value);
      work.insert(work.end(), carriers_[value.id].begin(), carriers_[value.id].end());
    }
  }

  void translate(Region& region) {
    Builder builder(function_, region);
    for (Instruction& instruction : std::exchange(region.instructions, {})) {
      if (is_global_access(instruction))
        instruction.operands[0] = device_address(builder, instruction.operands[0]);
      if (is_construct(instruction.op)) {
        translate_construct(builder, instruction);
      } else if (is_jump(instruction.op)) {
        const Slots& slots = jump_slots_[instruction.immediate];
        pass_twins(builder, instruction, instruction.op == Op::Break ? slots.results : slots.parameters);
      }
      const bool defines_twins =
          !is_construct(instruction.op) &&
          std::ranges::any_of(instruction.results, [&](Value result) { return bool(twins_[result.id]); });
      if (defines_twins) {
        builder.append(instruction);
        for (const Value result : instruction.results) define_twin(builder, instruction, result);
      } else {
        builder.append(std::move(instruction));
      }
    }
  }

 private:
  // Which results and parameters of a construct have twins.
  struct Slots {
    std::vector<size_t> results, parameters;
  };

  Value twin(Builder& builder, Value value) {
    if (function_.is_undefined(value)) return value;
    return function_.is_literal(value) ? builder.add(value, header_.window_distance) : twins_[value.id];
  }

  // Where the host puts the twin of a pointer that is an argument, if there is room for it.
  std::optional<uint64_t> translated_argument(const Instruction& load, Value pointer) {
    const auto offset = parameter_offset(function_, load, pointer);
    if (!offset || *offset >= kernel_.header_offset) return {};
    if (translated_.size() < most_translated_) translated_.insert(*offset);
    return translated_.contains(*offset) ? std::optional(kernel_.translated_offset() + *offset)
                                         : std::nullopt;
  }

  void define_twin(Builder& builder, const Instruction& instruction, Value result) {
    if (!twins_[result.id]) return;
    if (const auto offset = translated_argument(instruction, result)) {
      builder.append(
          {Op::Load, {.space = Space::Parameter}, 0, {builder.constant(i32, *offset)}, {twins_[result.id]}});
      return;
    }
    const Values& carriers = carriers_[result.id];
    Instruction copy{.op = Op::Add, .operands = {result, header_.window_distance}};
    if (!carriers.empty()) copy = instruction;
    for (const Value carrier : carriers) {
      const Value replacement = twin(builder, carrier);
      *std::ranges::find(copy.operands, carrier) = replacement;
    }
    copy.results = {twins_[result.id]};
    builder.append(std::move(copy));
  }

  std::vector<size_t> append_twins(Values& values) {
    std::vector<size_t> slots;
    for (size_t slot = 0, count = values.size(); slot < count; ++slot) {
      if (!twins_[values[slot].id]) continue;
      slots.push_back(slot);
      values.push_back(twins_[values[slot].id]);
    }
    return slots;
  }

  void pass_twins(Builder& builder, Instruction& instruction, const std::vector<size_t>& slots) {
    for (const size_t slot : slots) instruction.operands.push_back(twin(builder, instruction.operands[slot]));
  }

  void translate_construct(Builder& builder, Instruction& construct) {
    Slots& slots = jump_slots_[construct.immediate];
    slots = {append_twins(construct.results), append_twins(construct.regions[0].parameters)};
    pass_twins(builder, construct, slots.parameters);
    for (Region& nested : construct.regions) translate(nested);
  }

  Value device_address(Builder& builder, Value pointer) {
    const Value base = tested_bases_[pointer.id];
    if (!base) return twin(builder, pointer);
    // The tests are pure, so accesses with one base come to share theirs. A base outside the window proves
    // nothing about the pointer, which then has its own test.
    return if_in_window(builder, base, pointer, [&] {
      if (base == pointer) return look_up(builder, pointer);
      return if_in_window(builder, pointer, pointer, [&] { return look_up(builder, pointer); });
    });
  }

  Value if_in_window(Builder& builder, Value tested, Value pointer, const std::function<Value()>& otherwise) {
    const Value inside =
        builder.apply_constant(Op::LessU, builder.sub(tested, header_.window_start), window_bytes);
    return builder.if_else(
        inside, [&] { return Values{builder.add(pointer, header_.window_distance)}; },
        [&] { return Values{otherwise()}; })[0];
  }

  // An access is aligned to its size, so it lies within one page.
  Value look_up(Builder& builder, Value pointer) {
    const auto entry = [&](Value table, Value index) {
      return builder.add(table, builder.apply_constant(Op::Shl, index, 3));
    };
    const Value beyond = builder.constant(i64, uint64_t{1} << table_bits);
    const Value page_number = builder.apply_constant(Op::ShrU, pointer, page_bits);
    const Value upper =
        builder.apply(Op::MinU, {builder.apply_constant(Op::ShrU, page_number, table_bits), beyond});
    const Value table = builder.load(i64, entry(header_.page_table, upper), {.invariant = true});
    const Value lower = entry(table, builder.apply_constant(Op::And, page_number, low_bits(table_bits)));
    const Value empty_entry = entry(header_.page_table, beyond);
    const Value has_no_table = builder.apply_constant(Op::Equal, table, 0);
    const Value page =
        builder.load(i64, builder.select(has_no_table, empty_entry, lower), {.invariant = true});
    return builder.if_else(
        builder.apply_constant(Op::Equal, page, 0),
        [&] {
          report_fault(builder, kernel_, Fault::IllegalAddress);
          const Value status = load_header(builder, kernel_, i64, offsetof(LaunchHeader, status));
          return Values{builder.apply_constant(Op::Add, status, offsetof(Status, sink))};
        },
        [&] {
          return Values{builder.add(page, builder.apply_constant(Op::And, pointer, low_bits(page_bits)))};
        })[0];
  }

  Function& function_;
  Interface& kernel_;
  const HeaderValues& header_;
  // Like the header, arguments that the host translates have no place but the push constants.
  size_t most_translated_;
  std::set<uint64_t> translated_;
  Values twins_;
  std::vector<Values> carriers_;
  Values tested_bases_;
  std::vector<Slots> jump_slots_;
};

}  // namespace

void translate_pointers(Function& function, const Description& device, Variant variant, Interface& kernel) {
  HeaderValues header;
  prepend(function, [&](Builder& builder) {
    const auto field = [&](size_t offset) { return load_header(builder, kernel, i64, offset); };
    header = {field(offsetof(LaunchHeader, window_start)), field(offsetof(LaunchHeader, window_distance)),
              field(offsetof(LaunchHeader, page_table))};
  });
  Translator translator(function, device, header, kernel);
  translator.plan(variant);
  translator.translate(function.body);
}

}  // namespace anywarp::spirv
