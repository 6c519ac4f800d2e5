// Loads, stores and address spaces (PTX manual, 9.7.9).

#include "lower/instructions/memory.h"

#include "lower/fault.h"
#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

using Kind = ptx::Operand::Kind;

// A state space as an instruction names it, and where its addresses point.
struct StateSpace {
  std::optional<ptx::Space> named;  // Nothing for generic addressing.
  ir::Space space = ir::Space::Generic;
};

// In a device function, a `.param` address is that of an argument's copy in local memory. A cluster is
// one block.
StateSpace take_state_space(Statement& statement, bool means_kernel_parameters) {
  const ir::Space parameters = means_kernel_parameters ? ir::Space::Parameter : ir::Space::Local;
  return statement
      .take_choice<StateSpace>({
          {"global", {ptx::Space::Global, ir::Space::Global}},
          {"shared", {ptx::Space::Shared, ir::Space::Shared}},
          {"param", {ptx::Space::Parameter, parameters}},
          {"local", {ptx::Space::Local, ir::Space::Local}},
          {"const", {ptx::Space::Constant, ir::Space::Global}},
          {"shared::cta", {ptx::Space::Shared, ir::Space::Shared}},
          {"shared::cluster", {ptx::Space::Shared, ir::Space::Shared}},
          {"param::entry", {ptx::Space::Parameter, ir::Space::Parameter}},
          {"param::func", {ptx::Space::Parameter, ir::Space::Local}},
      })
      .value_or(StateSpace{});
}

// A variable's name points into the variable's own space, also under generic addressing.
Pointer read_pointer(Statement& statement, const ptx::Operand& expression, StateSpace state) {
  const ptx::Variable* const variable = statement.find_memory_variable(expression);
  if (variable == nullptr) return {state.space, statement.read_address(expression, state.space)};
  const Pointer pointer = statement.locate(expression);
  const bool is_copied_argument = state.space == ir::Space::Local && pointer.space == ir::Space::Local;
  if (state.named && state.named != variable->space && !is_copied_argument) {
    invalid("`{}` is in another state space", variable->name);
  }
  return pointer;
}

// What stands in the square brackets.
const ptx::Operand& address_operand(Statement& statement, size_t index) {
  const ptx::Operand& operand = statement.operand(index);
  if (operand.kind == Kind::Element) return operand;
  if (operand.kind != Kind::Address || operand.elements.size() != 1) {
    invalid("expected an address in square brackets");
  }
  return operand.elements[0];
}

// The ordering of a load or a store.
ir::Attributes take_ordering(Statement& statement, bool is_load) {
  // `.cv` fetches again every time, and old code polls with it.
  if (statement.take("volatile") || (is_load && statement.take("cv"))) {
    return {.order = ir::Order::Relaxed, .scope = ir::Scope::System};
  }
  const std::optional<ir::Order> order = statement.take_choice<ir::Order>(
      {{"relaxed", ir::Order::Relaxed},
       {is_load ? "acquire" : "release", is_load ? ir::Order::Acquire : ir::Order::Release}});
  if (!order) {
    statement.take("weak");
    is_load ? statement.take_any({"ca", "cg", "cs", "lu"}) : statement.take_any({"wb", "cg", "cs", "wt"});
    return {};
  }
  statement.take("mmio");
  const std::optional<ir::Scope> scope = take_scope(statement);
  if (!scope) statement.missing("a scope such as .gpu");
  return {.order = *order, .scope = *scope};
}

Value is_in_window(Builder& build, Value address, ir::Space space) {
  return build.apply_constant(Op::Equal, extract(build, address, 32, ir::i32), ir::generic_base(space) >> 32);
}

// A load or a store of `count` values, in the cells of a call's parameter or else in memory.
struct Access {
  ir::Type type;
  unsigned count = 1;
  Cells* cells = nullptr;
  uint32_t cell_offset = 0;
  Value address;
  ir::Attributes attributes;
};

Access take_access(Statement& statement, Builder& build, bool is_load) {
  const ptx::Type& type = statement.type();
  const unsigned length = statement.take_vector_length();
  Access access =
      type.bits() > 64 ? Access{lane_type(type), length * type.lanes} : Access{whole_type(type), length};
  const uint64_t bytes = access.count * access.type.bytes();
  if (bytes > 32) invalid("a vector cannot have more than 256 bits");
  const StateSpace state = take_state_space(statement, statement.frame().is_kernel());
  const ptx::Operand& expression = address_operand(statement, is_load ? 1 : 0);
  access.attributes = take_ordering(statement, is_load);
  // The targets do not keep 16 bytes whole in shared memory.
  const bool is_wide_atomic = type.bits() == 128 && access.attributes.order != ir::Order::Plain;
  if (is_wide_atomic && state.space == ir::Space::Shared)
    unsupported("anywarp cannot access 128 bits of shared memory atomically");
  skip_cache_hints(statement, 2);
  statement.allow_wider_registers();

  access.cells = statement.frame().find_cells(expression);
  if (access.cells != nullptr) {
    const uint64_t size = statement.frame().find_variable(expression)->size;
    const uint64_t offset = expression.constant.bits;
    if (state.named != ptx::Space::Parameter) invalid("`{}` is in .param space", expression.name);
    if (offset > size || bytes > size - offset || offset % access.type.bytes() != 0) {
      invalid("the access is misaligned, or outside `{}`", expression.name);
    }
    access.cell_offset = offset;
    return access;
  }

  const auto [space, address] = read_pointer(statement, expression, state);
  const bool is_read_only = space == ir::Space::Parameter || state.named == ptx::Space::Constant;
  if (is_read_only && !is_load) invalid("this memory cannot be written");
  if (is_wide_atomic && space == ir::Space::Generic) {
    require(statement.kernel(), build.bit_not(is_in_window(build, address, ir::Space::Shared)),
            Fault::WideAtomic);
  }
  // No other thread writes these, so there is nothing to order.
  if (is_read_only || space == ir::Space::Local) access.attributes = {};
  access.address = address;
  access.attributes.space = space;
  access.attributes.invariant = is_read_only;
  return access;
}

// The manual lets a vector tear, but NVIDIA's hardware does not, and CUB publishes a value together with its
// status that way. One that fits an integer is moved as one; it is for the targets to keep 16 bytes whole.
std::optional<ir::Type> undivided_type(const Access& access) {
  const unsigned bits = access.count * access.type.bits();
  const bool is_watched =
      access.attributes.order != ir::Order::Plain && access.attributes.space != ir::Space::Shared;
  return is_watched && access.count > 1 && bits <= 64 ? std::optional(ir::integer_type(bits)) : std::nullopt;
}

// Also ldu, whose promise that a warp reads one address is only a hint.
void load(Statement& statement, Builder& build) {
  Access access = take_access(statement, build, true);
  Values values;
  if (access.cells != nullptr) {
    for (unsigned i = 0; i < access.count; ++i) {
      values.push_back(access.cells->read(access.cell_offset + i * access.type.bytes(), access.type));
    }
  } else if (const std::optional<ir::Type> whole = undivided_type(access)) {
    values = split(build, build.load(*whole, access.address, access.attributes), access.type);
  } else {
    ir::Attributes& attributes = access.attributes;
    if (attributes.space == ir::Space::Global && attributes.order == ir::Order::Plain &&
        statement.take("nc")) {
      attributes.invariant = true;
    }
    values = build.emit(Op::Load, std::vector(access.count, access.type), {access.address}, attributes);
  }
  statement.write_elements(statement.operand(0), values, statement.type().is_signed());
}

void store(Statement& statement, Builder& build) {
  const Access access = take_access(statement, build, false);
  Values values = statement.read_elements(statement.operand(1), access.count, access.type);
  if (access.cells != nullptr) {
    for (unsigned i = 0; i < access.count; ++i) {
      access.cells->write(access.cell_offset + i * access.type.bytes(), values[i]);
    }
    return;
  }
  for (Value& value : values) value = build.bitcast(access.type, value);
  if (undivided_type(access)) values = {concatenate(build, values)};
  values.insert(values.begin(), access.address);
  build.emit(Op::Store, {}, std::move(values), access.attributes);
}

// A multicast address stands for one place on each device of a team, and here a team is one device. Any
// combination of that one place is what it holds.
void multicast(Statement& statement, Builder& build) {
  if (statement.take("st")) return store(statement, build);
  if (!statement.take("ld_reduce")) statement.missing(".st or .ld_reduce");
  if (!statement.take_any({"add", "min", "max", "and", "or", "xor"}))
    statement.missing("an operation such as .add");
  statement.take("acc::f32");
  load(statement, build);
}

StateSpace require_state_space(Statement& statement) {
  const StateSpace state = take_state_space(statement, true);
  if (!state.named) statement.missing("a state space such as .global");
  return state;
}

void convert_address(Statement& statement, Builder& build) {
  const StateSpace state = require_state_space(statement);
  if (statement.take("to")) {
    const Value offset = build.resize(ir::address_type(state.space), statement.read(1));
    return statement.write(0, build.resize(ir::i64, offset));
  }
  statement.write(0, generic_address(build, read_pointer(statement, statement.operand(1), state)));
}

// Constant memory has no window: it is the module's constant variables, wherever they lie.
Value is_constant(Kernel& kernel, Builder& build, Value address) {
  Value result = build.boolean(false);
  for (const ptx::LinkedVariable& linked : kernel.linked().variables()) {
    const ptx::Variable& variable = *linked.variable;
    if (variable.space != ptx::Space::Constant) continue;
    const Value offset = build.sub(address, kernel.address_of(variable).address);
    result = build.bit_or(result, build.apply_constant(Op::LessU, offset, variable.size));
  }
  return result;
}

// On NVIDIA's hardware a kernel's parameters count as global too. Here they do not, because ld.global
// cannot read them, and that is what a program that asks goes on to do.
void test_space(Statement& statement, Builder& build) {
  const StateSpace state = require_state_space(statement);
  const Value address = statement.read_address(statement.operand(1), ir::Space::Generic);
  if (state.space != ir::Space::Global) return statement.write(0, is_in_window(build, address, state.space));
  Value is_other = is_constant(statement.kernel(), build, address);
  if (state.named == ptx::Space::Constant) return statement.write(0, is_other);
  for (const ir::Space space : {ir::Space::Shared, ir::Space::Local, ir::Space::Parameter}) {
    is_other = build.bit_or(is_other, is_in_window(build, address, space));
  }
  statement.write(0, build.bit_not(is_other));
}

// A cluster is one block, so the only rank is 0 and its shared memory is this block's.
void map_to_block(Statement& statement, Builder&) {
  statement.take("shared::cluster");
  statement.read(2, ir::i32);
  statement.write(0, statement.read(1));
}

void rank_of_block(Statement& statement, Builder& build) {
  statement.take("shared::cluster");
  statement.read(1);
  statement.write(0, build.constant(ir::i32, 0));
}

// prefetch, prefetchu, applypriority and discard, none of which has to do anything.
void advise_cache(Statement& statement, Builder&) {
  const StateSpace state = take_state_space(statement, true);
  statement.take_any({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  read_pointer(statement, address_operand(statement, 0), state);
  if (!statement.opcode().starts_with("prefetch")) statement.constant(1);
}

// The policy goes only to `.L2::cache_hint`, so any value serves.
void create_policy(Statement& statement, Builder& build) {
  statement.take_any({"range", "fractional", "cvt"});
  statement.take("global");
  while (statement.take_any(
      {"L2", "L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"})) {
  }
  statement.write(0, build.constant(ir::i64, 0));
  statement.operand(statement.operand_count() - 1);
}

constexpr TypeSet memory_types = scalar_types | "b8 u8 s8 b128";

constexpr Opcode opcodes[] = {
    {"ld", memory_types, load, Guard::Branch},
    {"ldu", memory_types, load, Guard::Branch},
    {"st", memory_types, store, Guard::Branch},
    {"multimem", half_types | float_types | "bf16 bf16x2 b32 b64 u32 u64 s32 s64", multicast, Guard::Branch},
    {"cvta", "u64", convert_address},
    {"mapa", "u32 u64", map_to_block},
    {"getctarank", "u32 u64", rank_of_block},
    {"isspacep", {}, test_space},
    {"prefetch", {}, advise_cache},
    {"prefetchu", {}, advise_cache},
    {"applypriority", {}, advise_cache},
    {"discard", {}, advise_cache},
    {"createpolicy", "b64", create_policy},
};

}  // namespace

Pointer take_address(Statement& statement, size_t index) {
  const StateSpace state = take_state_space(statement, true);
  return read_pointer(statement, address_operand(statement, index), state);
}

// A cluster is one block, and the generic address of shared memory has the offset in its low half.
Value take_shared_address(Statement& statement, size_t index) {
  if (take_state_space(statement, true).named.value_or(ptx::Space::Shared) != ptx::Space::Shared) {
    invalid("expected an address in shared memory");
  }
  return read_pointer(statement, address_operand(statement, index), {ptx::Space::Shared, ir::Space::Shared})
      .address;
}

// A global address is a generic address as it stands.
Value generic_address(Builder& build, Pointer pointer) {
  if (ir::address_type(pointer.space) == ir::i64) return pointer.address;
  return build.emit_value(Op::ToGeneric, ir::i64, {pointer.address}, {.space = pointer.space});
}

bool skip_cache_hints(Statement& statement, size_t policy) {
  statement.take_any(
      {"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  statement.take_any({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  statement.take_any({"L2::64B", "L2::128B", "L2::256B"});
  if (!statement.take("L2::cache_hint")) return false;
  statement.read(policy, ir::i64);
  return true;
}

std::span<const Opcode> memory_opcodes() { return opcodes; }

}  // namespace anywarp::lower
