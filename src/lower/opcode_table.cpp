#include "lower/opcode_table.h"

#include <fmt/format.h>

#include <ranges>

#include "lower/coverage.h"

namespace anywarp::lower {
namespace {

struct Family {
  std::string_view name;
  std::span<const Opcode> (*rows)();
};

constexpr Family families[] = {
    {"Integer arithmetic", integer_opcodes},
    {"Logic and bits", bit_opcodes},
    {"Floating point", float_opcodes},
    {"Comparison", comparison_opcodes},
    {"Moves and conversions", conversion_opcodes},
    {"Memory", memory_opcodes},
    {"Atomics", atomic_opcodes},
    {"Synchronisation", synchronization_opcodes},
    {"Asynchronous operations", asynchronous_opcodes},
    {"Warps", warp_opcodes},
    {"Control flow", control_opcodes},
    {"Calls and the stack", call_opcodes},
    {"Video", video_opcodes},
    {"Matrices", matrix_opcodes},
    {"Textures and surfaces", texture_opcodes},
};

// The rest of PTX: what the instructions are for, and their opcodes between spaces.
constexpr std::pair<std::string_view, std::string_view> missing_opcodes[] = {
    {"the matrix instructions of sm_90 and later", " tcgen05 wgmma "},
    {"copies of tensors", " tensormap "},
};

constexpr int newest_known_version = 91;

using Index = std::unordered_map<std::string_view, std::vector<const Opcode*>>;

// Never destroyed: kernels are still compiled while a process exits.
const Index& index() {
  static const Index* const rows = [] {
    auto* const result = new Index;
    for (const Family& family : families) {
      for (const Opcode& row : family.rows()) (*result)[row.name].push_back(&row);
    }
    return result;
  }();
  return *rows;
}

[[noreturn]] void refuse(const Statement& statement) {
  const std::string word = fmt::format(" {} ", statement.opcode());
  for (const auto& [purpose, opcodes] : missing_opcodes) {
    if (opcodes.contains(word)) unsupported("anywarp cannot run {}", purpose);
  }
  if (statement.frame().module().version() > newest_known_version) {
    unsupported("anywarp does not know the instruction `{}`", statement.opcode());
  }
  invalid("`{}` is not a PTX instruction", statement.opcode());
}

const Opcode& choose_row(Statement& statement) {
  const auto named = index().find(statement.opcode());
  if (named == index().end()) refuse(statement);
  const std::vector<const Opcode*>& rows = named->second;
  const Opcode* chosen = rows.front();
  if (const ptx::Type* const type = rows.size() > 1 ? statement.peek_type() : nullptr) {
    for (const Opcode* row : rows) {
      if (row->types.contains(*type)) chosen = row;
    }
  }
  if (!chosen->types.empty()) statement.take_type(chosen->types);
  return *chosen;
}

// The device library's own modifier, for a load or an atomic in a loop that never waits for another thread.
// passes::polls cannot prove that, and would have the kernel scheduled.
void mark_lock_free(ir::Region& code) {
  auto newest_first = std::views::reverse(code.instructions);
  const auto access = std::ranges::find_if(newest_first, ir::is_memory_access, &ir::Instruction::op);
  ANYWARP_ASSERT(access != newest_first.end());
  access->immediate = 1;
}

std::string names_of(TypeSet types) {
  std::vector<std::string_view> names;
  for (const ptx::Type& type : ptx::types) {
    if (types.contains(type)) names.push_back(type.name);
  }
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, " "));
}

}  // namespace

std::string coverage_tables() {
  std::string text = "| Family | Instructions | First type |\n|---|---|---|\n";
  for (const Family& family : families) {
    // Those with the same types share a line.
    std::vector<std::pair<std::string, std::vector<std::string_view>>> lines;
    for (const Opcode& row : family.rows()) {
      const std::string types = names_of(row.types);
      auto line = std::ranges::find_if(lines, [&](const auto& other) { return other.first == types; });
      if (line == lines.end()) line = lines.insert(line, {types, {}});
      line->second.push_back(row.name);
    }
    for (const auto& [types, names] : lines)
      text += fmt::format("| {} | `{}` | {} |\n", family.name, fmt::join(names, "`, `"), types);
  }
  text += "\n| Refused | Instructions |\n|---|---|\n";
  for (const auto& [purpose, opcodes] : missing_opcodes)
    text += fmt::format("| {} | `{}` |\n", purpose, opcodes.substr(1, opcodes.size() - 2));
  return text;
}

void lower_instruction(Frame& frame, const ptx::Instruction& instruction) {
  Statement statement(frame, instruction);
  GraphWriter& writer = statement.writer();
  const Opcode& row = choose_row(statement);
  std::optional<uint32_t> after;
  if (instruction.has_guard && row.guard == Guard::Select) {
    statement.guard_writes(statement.read_guard());
  } else if (instruction.has_guard && row.guard == Guard::Branch) {
    const uint32_t guarded = writer.add_node();
    after = writer.add_node();
    writer.branch(statement.read_guard(), guarded, *after);
    writer.enter(guarded);
  }
  row.lower(statement, writer.builder());
  if (frame.is_in_library() && statement.take("lock_free")) mark_lock_free(writer.builder().region());
  statement.check_all_used();
  if (after) writer.enter(*after);
}

}  // namespace anywarp::lower
