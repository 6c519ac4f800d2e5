#include "target/spirv/module_writer.h"

#include "support/error.h"

namespace anywarp::spirv {
namespace {

Words joined(Words front, Operands back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

uint32_t first_word(spv::Op op, size_t operand_count) {
  ANYWARP_ASSERT(operand_count < UINT16_MAX);
  return (operand_count + 1) << spv::WordCountShift | static_cast<uint32_t>(op);
}

Words literal_string(std::string_view text) {
  Words words(text.size() / 4 + 1, 0);
  for (size_t i = 0; i < text.size(); ++i)
    words[i / 4].bits |= uint32_t{static_cast<uint8_t>(text[i])} << 8 * (i % 4);
  return words;
}

}  // namespace

void ModuleWriter::append(Section& section, spv::Op op, Operands operands) {
  section.push_back(first_word(op, operands.size()));
  for (const Word operand : operands) section.push_back(operand.bits);
}

Id& ModuleWriter::declared(Operands front, Operands back) {
  key_.assign(front.begin(), front.end());
  key_.insert(key_.end(), back.begin(), back.end());
  return declared_[key_];
}

void ModuleWriter::require(spv::Capability capability, std::string_view extension) {
  require(capability);
  require(extension);
}

void ModuleWriter::execution_mode(spv::ExecutionMode mode, Operands operands) {
  append(modes_, spv::Op::OpExecutionMode, joined({entry_point_, mode}, operands));
}

void ModuleWriter::decorate(Id target, spv::Decoration decoration, Operands operands) {
  append(decorations_, spv::Op::OpDecorate, joined({target, decoration}, operands));
}

void ModuleWriter::decorate_first_member(Id structure, spv::Decoration decoration, Operands operands) {
  append(decorations_, spv::Op::OpMemberDecorate, joined({structure, 0, decoration}, operands));
}

Id ModuleWriter::type(spv::Op op, Operands operands) {
  Id& id = declared({op}, operands);
  if (id == 0) id = distinct_type(op, operands);
  return id;
}

Id ModuleWriter::constant(spv::Op op, Id type, Operands operands) {
  Id& id = declared({op, type}, operands);
  if (id == 0) append(declarations_, op, joined({type, id = new_id()}, operands));
  return id;
}

Id ModuleWriter::distinct_type(spv::Op op, Operands operands) {
  const Id id = new_id();
  append(declarations_, op, joined({id}, operands));
  return id;
}

Id ModuleWriter::specialization_constant(Id type, uint32_t number, uint32_t default_value) {
  Id& id = declared({spv::Op::OpSpecConstant}, {number});
  if (id != 0) return id;
  append(declarations_, spv::Op::OpSpecConstant, {type, id = new_id(), default_value});
  decorate(id, spv::Decoration::SpecId, {number});
  return id;
}

Id ModuleWriter::variable(spv::StorageClass storage, Id type) {
  const Id pointer = this->type(spv::Op::OpTypePointer, {storage, type});
  const Id id = new_id();
  const bool is_local = storage == spv::StorageClass::Function;
  append(is_local ? locals_ : declarations_, spv::Op::OpVariable, {pointer, id, storage});
  if (!is_local) interface_.emplace_back(id);
  return id;
}

Id ModuleWriter::value(spv::Op op, Id type, Operands operands) {
  const Id id = new_id();
  code_.insert(code_.end(), {first_word(op, operands.size() + 2), type, id});
  for (const Word operand : operands) code_.push_back(operand.bits);
  return id;
}

Id ModuleWriter::extended(uint32_t instruction, Id type, Operands operands) {
  return value(spv::Op::OpExtInst, type, joined({extended_set_, instruction}, operands));
}

std::string ModuleWriter::finish(std::string_view name) {
  using enum spv::Op;
  const Id no_result = type(OpTypeVoid);
  const Id signature = type(OpTypeFunction, {no_result});
  const Id first_block = new_id();
  constexpr uint32_t version = 0x0001'0500;
  constexpr size_t longest_name = 1024;

  Section module{spv::MagicNumber, version, 0, next_id_, 0};
  const auto add = [&](const Section& section) {
    module.insert(module.end(), section.begin(), section.end());
  };
  for (const spv::Capability capability : capabilities_) append(module, OpCapability, {capability});
  for (const std::string_view extension : extensions_) append(module, OpExtension, literal_string(extension));
  append(module, OpExtInstImport, joined({extended_set_}, literal_string("GLSL.std.450")));
  append(module, OpMemoryModel, {spv::AddressingModel::PhysicalStorageBuffer64, spv::MemoryModel::Vulkan});
  append(module, OpEntryPoint,
         joined(joined({spv::ExecutionModel::GLCompute, entry_point_}, literal_string("main")), interface_));
  add(modes_);
  append(module, OpName, joined({entry_point_}, literal_string(name.substr(0, longest_name))));
  add(decorations_);
  add(declarations_);
  append(module, OpFunction, {no_result, entry_point_, spv::FunctionControlMask::MaskNone, signature});
  append(module, OpLabel, {first_block});
  add(locals_);
  add(code_);
  append(module, OpFunctionEnd, {});
  return {reinterpret_cast<const char*>(module.data()), module.size() * sizeof(uint32_t)};
}

}  // namespace anywarp::spirv
