#include "cli/driver_tools.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "cli/launcher.h"
#include "support/error.h"
#include "support/os/library.h"
#include "support/os/process.h"
#include "support/path.h"

namespace anywarp::cli {

std::string installed_library(const char* name) {
  const std::filesystem::path root = to_path(os::own_module_path()).parent_path().parent_path();
  const std::filesystem::path path = root / "lib" / "anywarp" / name;
  if (!std::ifstream(path)) {
    fail(ErrorKind::NotFound, "cannot read {}: {}. Keep bin/anywarp and lib/anywarp together, or reinstall.",
         from_path(path), std::strerror(errno));
  }
  return from_path(path);
}

const tools::Table& driver_tools() {
  const std::string path = driver_path();
  const auto get_table =
      os::Library(path).function<int (*)(const tools::Table**, const void*)>("cuGetExportTable");
  const tools::Table* table = nullptr;
  if (get_table == nullptr || get_table(&table, tools::table_uuid.data()) != 0 ||
      std::string_view(table->version) != ANYWARP_VERSION) {
    fail(ErrorKind::NotFound, "{} does not belong to anywarp {}. Reinstall anywarp.", path, ANYWARP_VERSION);
  }
  return *table;
}

}  // namespace anywarp::cli
