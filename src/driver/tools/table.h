#pragma once

#include <span>
#include <string_view>

#include "driver/host_work.h"
#include "driver/identity.h"
#include "support/dim3.h"

// What the `anywarp` command and our libraries ask of the driver, through cuGetExportTable. The compiler and
// the devices are linked into the driver alone, so there is one copy of LLVM and `anywarp run` does not load
// it.

namespace anywarp::tools {

// The table's UUID: 16 bytes, and the same in hexadecimal.
inline constexpr std::string_view table_uuid = "anywarp commands";
inline constexpr std::string_view table_identifier = "616e797761727020636f6d6d616e6473";

enum class Form { KernelList, Ptx, Ir, Spirv, LlvmIr, Assembly };

// A string that the user left out is empty.
struct CompileRequest {
  const char* input;
  const char* output;
  const char* kernel;
  const char* device;
  const char* target;
  const Dim3* block;  // Null for the default.
  Form form;
};

struct PrecompileRequest {
  const char* path;
  const char* kernel;
  std::span<const Dim3> blocks;
};

struct Table {
  const char* version;  // Nothing after it may be used unless it is the caller's.

  // Each of these prints its result or its error, and returns whether it succeeded.
  bool (*check_devices)(const char* selection);

  bool (*describe_device)(const char* selection);
  bool (*compile)(const CompileRequest& request);

  // These print a report or an error, and return the command's exit status.
  int (*list_devices)(bool as_json);
  int (*check)(const char* path, bool as_json);
  int (*precompile)(const PrecompileRequest& request, bool as_json);
  int (*selftest)(double seconds, bool as_json);

  // Fills in as many as fit, and returns how many devices there are: none after an error, which it prints.
  size_t (*identify_devices)(driver::Identity* identities, size_t capacity);

  // These two return a CUresult. The first says whether the host can use all memory of the current context.
  int (*shares_host_memory)(bool* answer);
  int (*submit_host_work)(void* stream, const char* function, driver::HostWork work);
};

const Table& table();

}  // namespace anywarp::tools
