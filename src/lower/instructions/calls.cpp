// Calls, and the stack (PTX manual, "Control Flow Instructions" and "Stack Manipulation Instructions").

#include <bit>

#include "lower/opcode_table.h"
#include "support/demangle.h"

namespace anywarp::lower {
namespace {

using Kind = ptx::Operand::Kind;

// Takes the operand at `index` if it is a list in round brackets.
std::span<const ptx::Operand> take_list(Statement& statement, size_t& index) {
  if (index >= statement.operand_count() || statement.operand(index).kind != Kind::List) return {};
  return statement.operand(index++).elements;
}

Definition find_callee(const Statement& statement, std::string_view name) {
  const std::optional<Definition> callee =
      find_definition(statement.kernel().linked(), statement.frame().module(), name);
  if (!callee) unsupported("neither the module nor anywarp defines the function {}", demangle(name));
  if (callee->function->is_kernel) invalid("a kernel cannot be called");
  return *callee;
}

// An indirect call ends with a prototype, or with a list or a table of functions that all have the same one.
const ptx::Function& find_prototype(const Statement& statement, const ptx::Operand& operand) {
  const Frame& frame = statement.frame();
  if (operand.kind == Kind::Prototype) return frame.body().prototypes[operand.index];
  std::string_view example;
  if (operand.kind == Kind::TargetList) {
    for (const ptx::Operand& target : frame.body().target_lists[operand.index]) example = target.name;
  } else if (const ptx::Variable* const table = frame.find_variable(operand)) {
    for (const ptx::InitialAddress& address : table->initial_addresses) example = address.symbol;
  }
  if (example.empty()) invalid("expected a .callprototype, a .calltargets or a table of functions");
  return *find_callee(statement, example).function;
}

// Whether the operand is the whole of a register or of a `.param` variable. It must then fit the parameter.
bool passes_whole_variable(const Statement& statement, const ptx::Operand& operand,
                           const ptx::Variable& formal) {
  const ptx::Variable* const actual =
      operand.kind == Kind::Declared ? statement.frame().find_variable(operand) : nullptr;
  const bool is_whole = actual != nullptr && operand.prefix == 0 && operand.selector.empty() &&
                        operand.constant.bits == 0 &&
                        (actual->space == ptx::Space::Register || actual->space == ptx::Space::Parameter);
  const uint64_t size = is_whole ? actual->size : std::min(formal.type->bytes(), 8U);
  if (size != formal.size) {
    invalid("the function's `{}` has {} bytes, but the call gives it {}", formal.name, formal.size, size);
  }
  return is_whole;
}

std::vector<Piece> read_argument(Statement& statement, const ptx::Operand& operand,
                                 const ptx::Variable& formal) {
  if (passes_whole_variable(statement, operand, formal)) return statement.frame().copy_out(operand.index);
  const Value value = statement.read_bits(operand, whole_type(*formal.type));
  Builder& build = statement.writer().builder();
  return {{0, build.type(value) == ir::i1 ? build.resize(ir::i8, value) : value}};
}

void call(Statement& statement, Builder&) {
  statement.take("uni");
  size_t next = 0;
  const std::span<const ptx::Operand> results = take_list(statement, next);
  const ptx::Operand& callee = statement.operand(next++);
  const std::span<const ptx::Operand> arguments = take_list(statement, next);
  if (statement.frame().is_in_library() && callee.name == "__anywarp_exchange_last_error") {
    const Value status = statement.frame().copy_out(arguments[0].index).front().value;
    return statement.frame().copy_in(results[0].index, {{0, statement.kernel().exchange_last_error(status)}});
  }
  const bool is_direct = callee.kind == Kind::Name;
  if (!is_direct && callee.kind != Kind::Declared) invalid("expected a function's name or a register");
  const Definition definition = is_direct ? find_callee(statement, callee.name) : Definition{};
  const ptx::Function& function =
      is_direct ? *definition.function : find_prototype(statement, statement.operand(next++));
  if (next != statement.operand_count())
    invalid("expected the arguments in round brackets, and nothing after them");
  if (results.size() != function.results.size() || arguments.size() != function.parameters.size()) {
    invalid("{} has {} parameters and {} results", is_direct ? demangle(function.name) : "the prototype",
            function.parameters.size(), function.results.size());
  }

  Bundle given;
  for (size_t i = 0; i < arguments.size(); ++i)
    given.push_back(read_argument(statement, arguments[i], function.parameters[i]));
  Subroutines& subroutines = statement.kernel().subroutines();
  const Bundle returned =
      !is_direct ? subroutines.call_through(statement.read(callee, ir::i64), function, given)
      : subroutines.is_subroutine(definition) ? subroutines.call(definition, given)
                                              : inline_call(statement.kernel(), definition, given);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].kind == Kind::Sink) continue;
    if (!passes_whole_variable(statement, results[i], function.results[i])) {
      invalid("expected a result to go to a register or a .param variable");
    }
    statement.frame().copy_in(results[i].index, returned[i]);
  }
}

void write_local_address(Statement& statement, Builder& build, Value address) {
  statement.write(0, build.resize(whole_type(statement.type()), address));
}

void allocate_on_stack(Statement& statement, Builder& build) {
  constexpr uint64_t largest_alignment = 1 << 23;
  // More than any stack holds, and too little to wrap round.
  constexpr uint64_t hopeless_bytes = 1 << 30;
  const uint64_t alignment = statement.operand_count() > 2 ? statement.constant(2) : Stack::alignment;
  if (!std::has_single_bit(alignment) || alignment > largest_alignment)
    invalid("expected the alignment to be a power of two, up to 2^23");
  Stack& stack = statement.kernel().stack();
  const Value bytes =
      build.resize(ir::i32, build.apply_constant(Op::MinU, statement.read(1), hopeless_bytes));
  const Value start = round_up(build, stack.top(), alignment);
  write_local_address(statement, build, start);
  stack.make_unbounded();
  stack.raise_top(build.add(start, round_up(build, bytes, Stack::alignment)));
}

void save_stack(Statement& statement, Builder& build) {
  write_local_address(statement, build, statement.kernel().stack().top());
}

void restore_stack(Statement& statement, Builder& build) {
  statement.kernel().stack().set_top(build.resize(ir::i32, statement.read(0)));
}

constexpr Opcode opcodes[] = {
    {"call", {}, call, Guard::Branch},
    {"alloca", "u32 u64", allocate_on_stack, Guard::Branch},
    {"stacksave", "u32 u64", save_stack},
    {"stackrestore", "u32 u64", restore_stack, Guard::Branch},
};

}  // namespace

std::span<const Opcode> call_opcodes() { return opcodes; }

}  // namespace anywarp::lower
