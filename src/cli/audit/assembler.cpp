#include "cli/audit/assembler.h"

#include <elf.h>

#include "cli/audit/system_call.h"
#include "cli/audit/text.h"
#include "cli/keep_ptx.h"

namespace anywarp::cli {
namespace {

// The path that was executed. /proc/self/exe would need /proc, and may be the dynamic loader.
const char* program_path(char** environment) {
  while (*environment != nullptr) ++environment;
  for (const auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment + 1); entry->a_type != AT_NULL;
       ++entry) {
    if (entry->a_type == AT_EXECFN) return reinterpret_cast<const char*>(entry->a_un.a_val);
  }
  return "";
}

}  // namespace

void make_assembler_keep_ptx(int count, char** arguments, char** environment) {
  if (count < 2) return;
  const char* name = file_name(arguments[0]);
  const char* option = may_assemble(name) ? option_for_ptx(name, arguments) : nullptr;
  if (option == nullptr) return;

  auto** changed = static_cast<const char**>(__builtin_alloca((count + 2) * sizeof(char*)));
  int length = 0;
  for (int index = 0; index < count; ++index) {
    if (!drops_ptx(arguments[index])) changed[length++] = arguments[index];
  }
  if (*option == '\0' && length == count) return;
  if (*option != '\0') changed[length++] = option;
  changed[length] = nullptr;
  // Should this fail, ptxas runs as it was asked to, and the driver explains the cubin that it cannot load.
  system_call(SYS_execve, program_path(environment), changed, environment);
}

}  // namespace anywarp::cli
