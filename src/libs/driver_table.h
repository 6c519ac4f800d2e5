#pragma once

#include <cuda.h>

#include "driver/tools/table.h"

namespace anywarp {

// Null if the driver is not the one that this library was built with.
inline const tools::Table* driver_table() {
  const void* found = nullptr;
  cuGetExportTable(&found, reinterpret_cast<const CUuuid*>(tools::table_uuid.data()));
  const auto* table = static_cast<const tools::Table*>(found);
  return table != nullptr && std::string_view(table->version) == ANYWARP_VERSION ? table : nullptr;
}

}  // namespace anywarp
