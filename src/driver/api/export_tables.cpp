// The undocumented tables of functions that NVIDIA's runtime needs from a driver. Their identifiers, sizes
// and meanings are facts from the public source of ZLUDA and similar drivers, and from the calls that reach
// us; see docs/legal.md.

#include <algorithm>
#include <array>
#include <cstring>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/handshake.h"
#include "driver/module.h"
#include "driver/tools/table.h"
#include "support/os/library.h"
#include "support/os/process.h"
#include "support/path.h"

namespace anywarp::driver {
namespace {

template <size_t size>
using Table = std::array<const void*, size>;

struct Slot {
  size_t index;
  const void* function;

  template <typename Signature>
  Slot(size_t slot_index, Signature* slot_function)
      : index(slot_index), function(reinterpret_cast<const void*>(slot_function)) {}
};

CUresult unknown_slot() {
  return early_call(
      [] {
        refuse(CUDA_ERROR_NOT_SUPPORTED,
               "a function is not supported. Please report the program and its CUDA version.");
      },
      "a private table of the driver");
}

// The first slot holds the table's size in bytes, unless it is given a function.
template <size_t size>
Table<size> make_table(std::initializer_list<Slot> slots) {
  Table<size> table;
  table.fill(reinterpret_cast<const void*>(&unknown_slot));
  table[0] = reinterpret_cast<const void*>(sizeof table);
  for (const Slot& slot : slots) table.at(slot.index) = slot.function;
  return table;
}

CUresult primary_context(CUcontext* result, CUdevice device) {
  return api_result(result, [&] { return Device::from(device).primary_handle(); });
}

// The image lies in the program, and stays there.
CUresult load_module(CUmodule* result, const void* image) {
  return api_result(result, [&] {
    const auto library = std::make_shared<Library>(container::Image::from_pointer(required(image)));
    return library->module_in(*Context::usable())->handle();
  });
}

CUresult succeed() { return CUDA_SUCCESS; }

template <size_t count>
void zeroed_words(void** words, size_t* word_count) {
  static constinit std::array<uint32_t, count> zeros{};
  *words = zeros.data();
  *word_count = count;
}

CUresult storage_insert(CUcontext context, void* key, void* value, ContextStorage::Destructor destructor) {
  return api_call([&] { Context::from_or_current(context)->storage().insert(key, value, destructor); });
}

CUresult storage_erase(CUcontext handle, void* key) {
  return api_call([&] {
    if (const auto context = Context::find(handle != nullptr ? handle : top_context()))
      context->storage().erase(key);
  });
}

// This precedes nearly every call of the runtime's, and a miss is no error.
CUresult storage_find(void** value, CUcontext handle, void* key) {
  return api_call([&] {
    const auto context = Context::find(handle != nullptr ? handle : top_context());
    if (!context) return CUDA_ERROR_INVALID_CONTEXT;
    const std::optional<void*> found = context->storage().find(key);
    *required(value) = found.value_or(nullptr);
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult check_context(CUcontext, uint32_t* result) {
  return api_result(result, [] { return 0; });
}

const void* runtime_table() {
  static const auto table =
      make_table<13>({{2, primary_context}, {6, load_module}, {7, succeed}, {12, succeed}});
  return &table;
}

const void* hooks_table() {
  static const auto table = make_table<7>({{2, zeroed_words<1024>}, {6, zeroed_words<14>}});
  return &table;
}

const void* thread_table() {
  static const auto table = make_table<4>({{2, cuCtxGetCurrent}});
  return &table;
}

// Runtimes from 13.4 on do not start without it.
const void* context_table() {
  static const auto table = make_table<93>({{4, cuCtxGetId}});
  return &table;
}

const void* storage_table() {
  static const auto table = make_table<4>({{0, storage_insert}, {1, storage_erase}, {2, storage_find}});
  return &table;
}

const void* check_table() {
  static const auto table = make_table<4>({{2, check_context}, {3, succeed}});
  return &table;
}

const void* handshake_table();

CUresult handshake(uint32_t version, uint64_t seconds, Digest* result) {
  return api_result(result, [&] {
    return answer(
        {version, seconds, runtime_table(), handshake_table(), reinterpret_cast<const void*>(&handshake)});
  });
}

const void* handshake_table() {
  static const auto table = make_table<3>({{1, handshake}});
  return &table;
}

// On Windows, CUDA 13's runtime asks the driver for the rest of itself; see libs/runtime.
CUresult open_runtime(const char* /*file*/, void** entry, uint64_t* token) {
  return early_call([&] {
    const auto path = to_path(os::own_module_path()).replace_filename("anywarp-runtime.dll");
    *required(entry) = os::Library(from_path(path)).symbol("anywarp_runtime_function");
    *required(token) = 1;
  });
}

const void* hybrid_table() {
  static const auto table = make_table<3>({{1, open_runtime}, {2, succeed}});
  return &table;
}

struct ExportTable {
  std::string_view identifier;  // The UUID's bytes in memory order.
  const void* (*get)();
};

constexpr std::array export_tables = {
    ExportTable{"6bd5fb6c5bf4e74a8987d93912fd9df9", runtime_table},
    ExportTable{"a094798c2e742e7493f20800200c0a66", hooks_table},
    ExportTable{"42d85a8123f6cb478298f6e78a3aecdc", thread_table},
    ExportTable{"21318c60971432488ca641ff7324c8f2", context_table},
    ExportTable{"c693336e1121df11a8c368f355d89593", storage_table},
    ExportTable{"263e88607cd2614392f6bbd5006dfa7e", check_table},
    ExportTable{"d4082055bde6704b8d34ba123c66e1f2", handshake_table},
    ExportTable{"dd9e98a4f410484499b0e2aeb7b432b5", hybrid_table},
    ExportTable{tools::table_identifier, []() -> const void* { return &tools::table(); }},
};

}  // namespace
}  // namespace anywarp::driver

using namespace anywarp::driver;

CUresult cuGetExportTable(const void** table, const CUuuid* uuid) {
  return early_call([&] {
    *required(table) = nullptr;
    std::string identifier;
    for (const char byte : required(uuid)->bytes)
      identifier += fmt::format("{:02x}", static_cast<uint8_t>(byte));
    const auto* found = std::ranges::find(export_tables, identifier, &ExportTable::identifier);
    if (found == export_tables.end()) {
      // Every runtime since 12.9 asks for one that it does not need, so this must cost no exception.
      anywarp::log(anywarp::LogLevel::Info, "cuGetExportTable: there is no table {}", identifier);
      return CUDA_ERROR_INVALID_VALUE;
    }
    *table = found->get();
    return CUDA_SUCCESS;
  });
}
