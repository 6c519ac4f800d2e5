#include "lower/frame.h"

#include <algorithm>
#include <bit>

#include "lower/bit_fields.h"
#include "lower/failure.h"
#include "lower/opcode_table.h"
#include "support/error.h"
#include "support/settings.h"

namespace anywarp::lower {
namespace {

using Kind = ptx::Operand::Kind;

}  // namespace

ir::Type lane_type(const ptx::Type& type) {
  if (!type.is_float()) return ir::integer_type(type.lane_bits);
  return type.lane_bits == 16 ? ir::f16 : type.lane_bits == 32 ? ir::f32 : ir::f64;
}

ir::Type whole_type(const ptx::Type& type) {
  return type.lanes == 1 ? lane_type(type) : ir::integer_type(type.bits());
}

RegisterParts register_parts(const ptx::Variable& variable) {
  return {variable.vector_length * (variable.type->bits() > 64 ? 2U : 1U), whole_type(*variable.type)};
}

Frame::Frame(Kernel& kernel, const Definition& definition)
    : kernel_(kernel),
      writer_(kernel.writer()),
      definition_(definition),
      body_(kernel.enter(definition)),
      carry_flag_(writer_.add_slots()) {
  place_variables();
}

void Frame::lower_body() {
  const Kernel::Place caller = kernel_.place();
  // The library's accesses belong to the instruction that called it.
  const bool marks_sites = settings().checks_memory() && !is_in_library();
  // What `alloca` takes is given back on return.
  std::optional<Slot> top;
  if (std::ranges::count(body_.instructions, std::string_view("alloca"), &ptx::Instruction::opcode) != 0)
    top = writer_.keep(kernel_.stack().top());
  for (uint32_t index = 0; index < body_.instructions.size(); ++index) {
    const ptx::Instruction& instruction = body_.instructions[index];
    if (instruction.is_branch_target) {
      writer_.enter(node_at(index));
    } else if (!writer_.is_open()) {
      writer_.enter(writer_.add_node());
    }
    kernel_.move_to({definition_.module, instruction.text});
    if (marks_sites) writer_.builder().set_site(kernel_.linked().site_of(instruction.text));
    lower_instruction(*this, instruction);
  }
  writer_.enter(return_node());
  if (top) kernel_.stack().set_top(writer_.read(*top, ir::i32));
  kernel_.move_to(caller);
}

// A body's variables start with its results and then its parameters.
Bundle inline_call(Kernel& kernel, const Definition& definition, const Bundle& arguments) {
  Bundle results(definition.function->results.size());
  Frame callee(kernel, definition);
  for (size_t i = 0; i < arguments.size(); ++i) callee.copy_in(results.size() + i, arguments[i]);
  callee.lower_body();
  for (size_t i = 0; i < results.size(); ++i) results[i] = callee.copy_out(i);
  return results;
}

Value call_library(Kernel& kernel, std::string_view name, const Values& arguments) {
  const std::optional<Definition> definition = find_in_library(fmt::format("__anywarp_{}", name));
  ANYWARP_ASSERT(definition && definition->function->parameters.size() == arguments.size());
  Bundle given;
  for (const Value argument : arguments) given.push_back({{0, argument}});
  const Bundle results = inline_call(kernel, *definition, given);
  if (results.empty()) return {};
  Cells result(kernel.writer());
  result.write_all(results[0]);
  return result.read(0, ir::integer_type(8 * definition->function->results[0].size));
}

uint32_t Frame::node_at(uint32_t instruction) {
  const auto [node, is_new] = nodes_.try_emplace(instruction);
  if (is_new) node->second = writer_.add_node();
  return node->second;
}

const ptx::Variable* Frame::find_variable(const ptx::Operand& operand) const {
  const ptx::Variable* const declared =
      operand.kind == Kind::Declared ? &body_.variables[operand.index] : nullptr;
  if (operand.kind != Kind::Name && (declared == nullptr || declared->linkage != ptx::Linkage::Extern))
    return declared;
  const ptx::Variable* const linked = kernel_.linked().find_variable(module(), operand.name);
  return linked != nullptr ? linked : declared;
}

Slot Frame::slot(const ptx::Operand& operand, unsigned part) const {
  return static_cast<Slot>(static_cast<uint32_t>(std::get<Slot>(homes_[operand.index])) + part);
}

Cells* Frame::find_cells(const ptx::Operand& operand) {
  return operand.kind == Kind::Declared ? std::get_if<Cells>(&homes_[operand.index]) : nullptr;
}

Pointer Frame::address_of(const ptx::Operand& operand) {
  if (operand.kind == Kind::Declared) {
    const Home& home = homes_[operand.index];
    if (const auto* const memory = std::get_if<Memory>(&home)) {
      return {memory->space, address_in(*memory, 0)};
    }
    if (!std::holds_alternative<std::monostate>(home)) invalid("`{}` has no address here", operand.name);
  }
  const ptx::Variable* const variable = find_variable(operand);
  if (variable == nullptr) invalid("expected a variable");
  return kernel_.address_of(*variable);
}

// A predicate travels as a byte, so that every piece has a size.
std::vector<Piece> Frame::copy_out(uint32_t variable) {
  const ptx::Variable& declared = body_.variables[variable];
  Builder& build = writer_.builder();
  Home& home = homes_[variable];
  if (auto* const cells = std::get_if<Cells>(&home)) return cells->read_all();
  std::vector<Piece> pieces;
  if (const auto* const memory = std::get_if<Memory>(&home)) {
    const uint32_t bytes = 1U << std::countr_zero(declared.size | declared.alignment | 8);
    for (uint32_t offset = 0; offset < declared.size; offset += bytes) {
      const Value address = address_in(*memory, offset);
      pieces.push_back({offset, build.load(ir::integer_type(bytes * 8), address, {.space = memory->space})});
    }
    return pieces;
  }
  const auto [count, type] = register_parts(declared);
  for (unsigned part = 0; part < count; ++part) {
    const Value value = writer_.read(slot({.index = variable}, part), type);
    pieces.push_back({part * type.bytes(), type == ir::i1 ? build.resize(ir::i8, value) : value});
  }
  return pieces;
}

void Frame::copy_in(uint32_t variable, const std::vector<Piece>& pieces) {
  const ptx::Variable& declared = body_.variables[variable];
  Builder& build = writer_.builder();
  Home& home = homes_[variable];
  if (const auto* const memory = std::get_if<Memory>(&home)) {
    if (memory->space == ir::Space::Parameter) invalid("a kernel's parameter cannot be written");
    for (const auto& [offset, value] : pieces) {
      build.store(address_in(*memory, offset), value, {.space = memory->space});
    }
    return;
  }
  Cells staged(writer_);
  Cells& cells = std::holds_alternative<Cells>(home) ? std::get<Cells>(home) : staged;
  cells.write_all(pieces);
  if (&cells != &staged) return;
  const auto [count, type] = register_parts(declared);
  for (unsigned part = 0; part < count; ++part) {
    const Value value = cells.read(part * type.bytes(), type == ir::i1 ? ir::i8 : type);
    writer_.write(slot({.index = variable}, part),
                  type == ir::i1 ? build.apply_constant(Op::NotEqual, value, 0) : value);
  }
}

Value Frame::address_in(const Memory& memory, uint32_t offset) {
  Builder& build = writer_.builder();
  if (memory.space == ir::Space::Parameter) return build.constant(ir::i32, memory.place.offset + offset);
  const Value start = kernel_.stack().address_of(memory.place);
  return offset == 0 ? start : build.apply_constant(Op::Add, start, offset);
}

// Local memory is a stack, so all that the function needs is allocated before it calls anything.
void Frame::place_variables() {
  // An access has the variable inside square brackets, and a call inside round ones.
  std::vector<bool> is_address_taken(body_.variables.size());
  for (const ptx::Instruction& instruction : body_.instructions) {
    for (const ptx::Operand& operand : instruction.operands) {
      const ptx::Operand& named = operand.kind == Kind::Element ? operand.elements[0] : operand;
      if (named.kind == Kind::Declared) is_address_taken[named.index] = true;
    }
  }
  const size_t kernel_parameters = is_kernel() ? definition_.function->parameters.size() : 0;
  homes_.reserve(body_.variables.size());
  for (size_t i = 0; i < body_.variables.size(); ++i) {
    homes_.push_back(make_home(body_.variables[i], i < kernel_parameters, is_address_taken[i]));
  }
}

Frame::Home Frame::make_home(const ptx::Variable& variable, bool is_kernel_parameter, bool is_address_taken) {
  if (is_kernel_parameter) {
    if (variable.space != ptx::Space::Parameter) invalid("a kernel's parameters must be in .param space");
    return Memory{ir::Space::Parameter, {kernel_.allocate_parameter(variable)}};
  }
  switch (variable.space) {
    case ptx::Space::Register: return writer_.add_slots(register_parts(variable).count);
    case ptx::Space::Parameter:
      check_argument_size(variable.size);
      if (!is_address_taken) return Cells(writer_);
      [[fallthrough]];
    case ptx::Space::Local: return Memory{ir::Space::Local, kernel_.stack().allocate(variable)};
    default: return {};
  }
}

}  // namespace anywarp::lower
