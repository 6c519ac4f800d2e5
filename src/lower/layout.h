#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "support/dim3.h"

namespace anywarp::lower {

// Where one of the kernel's own parameters lies in the argument buffer.
struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

// Eight bytes of the argument buffer that the driver fills, so that compiled code holds no address.
struct HiddenArgument {
  enum class Kind : uint8_t {
    VariableAddress,
    PrintBuffer,
    DynamicSharedBytes,
    Heap,             // The address of the HeapHeader that `malloc` uses.
    StackBytes,       // How much local memory the kernel was given beyond `local_bytes`, for recursion and
                      // `alloca`.
    GridWorkspace,    // The address at which `grid.sync` counts blocks; 0 unless the launch is cooperative.
    Multiprocessors,  // As many as the device reports.
    LaunchQueue,      // Where the kernel leaves what it launches.
  };

  Kind kind = Kind::VariableAddress;
  uint32_t offset = 0;
  std::string variable;
};

// What the driver must know of a kernel to launch it.
struct KernelLayout {
  std::vector<Parameter> parameters;
  std::vector<HiddenArgument> hidden;
  uint32_t argument_bytes = 0;
  uint32_t shared_bytes = 0;  // Static.
  uint32_t local_bytes = 0;
  uint32_t max_threads = 1024;         // From .maxntid.
  std::optional<Dim3> required_block;  // From .reqntid.

  // For tools that compile before any launch.
  Dim3 likely_block() const { return required_block.value_or(Dim3{max_threads < 1024 ? max_threads : 256}); }
};

// A variable of a module in global or constant space.
struct VariableLayout {
  // Eight bytes at `offset` that start as the address of another variable, plus `addend`.
  struct Relocation {
    uint64_t offset = 0;
    std::string variable;
    int64_t addend = 0;
  };

  // Whether it is a `.texref` or a `.surfref`, and so holds a TextureDescriptor.
  enum class Reference : uint8_t { None, Texture, Surface };

  std::string name;
  uint64_t size = 0;
  uint32_t alignment = 1;
  bool is_constant = false;
  bool is_managed = false;
  std::vector<uint8_t> initial;  // The rest is zero.
  std::vector<Relocation> relocations;
  std::exception_ptr failure;  // Set if the initialiser is bad, for whatever uses the variable to throw.
  Reference reference = Reference::None;
};

}  // namespace anywarp::lower
