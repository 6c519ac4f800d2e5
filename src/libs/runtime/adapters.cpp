// Every difference between the headers of CUDA 12.9 and 13.0, but for fields that were added at the end of a
// structure that the runtime only reads.

#include "libs/runtime/adapters.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "libs/runtime/cuda12.h"
#include "support/os/process.h"

namespace anywarp::runtime {
namespace {

template <size_t size>
struct Name {
  // NOLINTNEXTLINE(google-explicit-constructor): a literal is the template's argument.
  constexpr Name(const char (&literal)[size]) { std::ranges::copy(literal, text); }
  char text[size] = {};
};

template <Name name, typename... Arguments>
cudaError_t call(Arguments... arguments) {
  static auto* const function = reinterpret_cast<cudaError_t (*)(Arguments...)>(cuda12_function(name.text));
  return function(arguments...);
}

struct alignas(cudaDeviceProp) OldProperties {
  std::array<char, 1032> bytes{};
};

// Bytes that kept their order in cudaDeviceProp. CUDA 13 took out the fields between them.
struct Run {
  size_t old_start;
  size_t old_end;
  size_t start;
};

constexpr std::array runs = {
    Run{0, 348, 0},
    Run{352, 384, offsetof(cudaDeviceProp, totalConstMem)},
    Run{388, 392, offsetof(cudaDeviceProp, multiProcessorCount)},
    Run{396, 404, offsetof(cudaDeviceProp, integrated)},
    Run{408, 416, offsetof(cudaDeviceProp, maxTexture1D)},
    Run{420, 608, offsetof(cudaDeviceProp, maxTexture2D)},
    Run{612, 640, offsetof(cudaDeviceProp, memoryBusWidth)},
    Run{640, 668, offsetof(cudaDeviceProp, sharedMemPerMultiprocessor)},
    Run{672, 692, offsetof(cudaDeviceProp, pageableMemoryAccess)},
    Run{696, 780, offsetof(cudaDeviceProp, sharedMemPerBlockOptin)},
};

cudaError_t get_properties(cudaDeviceProp* properties, int device) {
  OldProperties old;
  const cudaError_t result = call<"cudaGetDeviceProperties">(properties != nullptr ? &old : nullptr, device);
  if (result != cudaSuccess || properties == nullptr) return result;
  *properties = {};
  for (const Run& run : runs)
    std::memcpy(reinterpret_cast<char*>(properties) + run.start, &old.bytes[run.old_start],
                run.old_end - run.old_start);
  for (const auto& [field, attribute] : {std::pair(&properties->deviceNumaConfig, cudaDevAttrNumaConfig),
                                         std::pair(&properties->deviceNumaId, cudaDevAttrNumaId),
                                         std::pair(&properties->hostNumaId, cudaDevAttrHostNumaId)})
    call<"cudaDeviceGetAttribute">(field, attribute, device);
  return cudaSuccess;
}

cudaError_t choose_device(int* device, const cudaDeviceProp* properties) {
  OldProperties old;
  for (const Run& run : runs) {
    if (properties == nullptr) break;
    std::memcpy(&old.bytes[run.old_start], reinterpret_cast<const char*>(properties) + run.start,
                run.old_end - run.old_start);
  }
  return call<"cudaChooseDevice">(device, properties != nullptr ? &old : nullptr);
}

// For a result whose structure has grown.
template <Name name, typename Result, typename Subject>
cudaError_t describe(Result* result, Subject subject) {
  if (result != nullptr) std::memset(result, 0, sizeof *result);
  return call<name>(result, subject);
}

template <Name name>
cudaError_t copy_batch(void* targets, void* sources, void* sizes, size_t count, void* attributes,
                       void* starts, size_t attribute_count, cudaStream_t stream) {
  size_t failed = 0;
  return call<name>(targets, sources, sizes, count, attributes, starts, attribute_count, &failed, stream);
}

template <Name name>
cudaError_t copy_boxes(size_t count, void* boxes, unsigned long long flags, cudaStream_t stream) {
  size_t failed = 0;
  return call<name>(count, boxes, &failed, flags, stream);
}

template <Name name>
cudaError_t get_driver_function(const char* symbol, void** function, unsigned long long flags,
                                void* outcome) {
  return call<name>(symbol, function, unsigned{CUDART_VERSION}, flags, outcome);
}

cudaError_t get_version(int* version) {
  const cudaError_t result = call<"cudaRuntimeGetVersion">(version);
  if (result == cudaSuccess) *version = CUDART_VERSION;
  return result;
}

// The runtime may have been loaded after the library that calls this, and then ends before it.
void unregister(void** module) {
  if (!os::are_other_threads_ended()) call<"__cudaUnregisterFatBinary">(module);
}

std::pair<std::string_view, void*> row(const char* name, auto* function) {
  return {name, reinterpret_cast<void*>(function)};
}

#define NAMED(name, adapter, ...) row(name, adapter<name __VA_OPT__(, ) __VA_ARGS__>)

}  // namespace

void* adapter(std::string_view name) {
  const std::map<std::string_view, void*> adapters = {
      row("__cudaUnregisterFatBinary", unregister),
      row("cudaChooseDevice", choose_device),
      row("cudaGetDeviceProperties", get_properties),
      row("cudaGetDriverEntryPoint", get_driver_function<"cudaGetDriverEntryPointByVersion">),
      row("cudaGetDriverEntryPoint_ptsz", get_driver_function<"cudaGetDriverEntryPointByVersion_ptsz">),
      row("cudaRuntimeGetVersion", get_version),
      NAMED("cudaGetSurfaceObjectResourceDesc", describe, cudaResourceDesc, cudaSurfaceObject_t),
      NAMED("cudaGetTextureObjectResourceDesc", describe, cudaResourceDesc, cudaTextureObject_t),
      NAMED("cudaGetTextureObjectResourceViewDesc", describe, cudaResourceViewDesc, cudaTextureObject_t),
      NAMED("cudaPointerGetAttributes", describe, cudaPointerAttributes, const void*),
      NAMED("cudaMemcpyBatchAsync", copy_batch),
      NAMED("cudaMemcpyBatchAsync_ptsz", copy_batch),
      NAMED("cudaMemcpy3DBatchAsync", copy_boxes),
      NAMED("cudaMemcpy3DBatchAsync_ptsz", copy_boxes),
  };
  const auto found = adapters.find(name);
  return found != adapters.end() ? found->second : nullptr;
}

}  // namespace anywarp::runtime
