#include "libs/maths/queue.h"

#include <cuda.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "libs/driver_table.h"
#include "libs/maths/status.h"
#include "support/bits.h"
#include "support/error.h"

namespace anywarp::maths {
namespace {

// A pool keeps this much between calls, since fresh pages cost more than most of the work done in them.
constexpr cuuint64_t kept_pool_bytes = 256 << 20;

struct Module {
  const char* name;
  const char* text;
};

constexpr Module modules[] = {
#include "maths_modules.inc"
};

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

const tools::Table& table() {
  static const tools::Table* const found = driver_table();
  if (found == nullptr)
    throw_failure({&Statuses::not_initialized},
                  "the driver is not anywarp's. Use `anywarp run`, or NVIDIA's libraries.");
  return *found;
}

// Lets this thread make calls that a capture in any thread would otherwise forbid.
class RelaxedCapture {
 public:
  RelaxedCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Libraries, kernels and pools belong to no context, and are never given back.
class Shared {
 public:
  static Shared& get() {
    static auto* const instance = new Shared;
    return *instance;
  }

  CUkernel kernel(const std::string& name) {
    const std::scoped_lock guard(mutex_);
    CUkernel& found = kernels_[name];
    for (const Module* module = std::begin(modules); found == nullptr; ++module) {
      ANYWARP_ASSERT(module != std::end(modules));
      if (!std::string_view(module->text).contains(".entry " + name + '(')) continue;
      CUlibrary& library = libraries_[module];
      if (library == nullptr)
        check(cuLibraryLoadData(&library, module->text, nullptr, nullptr, 0, nullptr, nullptr, 0));
      check(cuLibraryGetKernel(&found, library, name.c_str()));
    }
    return found;
  }

  CUmemoryPool pool(int device) {
    const std::scoped_lock guard(mutex_);
    CUmemoryPool& found = pools_[device];
    if (found != nullptr) return found;
    const RelaxedCapture relaxed;
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    check(cuMemPoolCreate(&found, &properties));
    cuuint64_t threshold = kept_pool_bytes;
    check(cuMemPoolSetAttribute(found, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    return found;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, CUkernel> kernels_;
  std::map<const Module*, CUlibrary> libraries_;
  std::map<int, CUmemoryPool> pools_;
};

}  // namespace

Kernel kernel_for(std::string_view stem, Type type, std::initializer_list<Type> others) {
  return {stem, type,
          std::ranges::any_of(others, [&](Type other) { return other != type && other != Type::None; })};
}

int enter_context(int device) {
  table();
  static const CUresult initialized = cuInit(0);
  check(initialized);
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  if (context != nullptr) {
    const CUresult result = cuCtxGetDevice(&device);
    if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED) return check(result), device;
  }
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  return device;
}

Queue::Queue(int device, CUstream stream, Workspace workspace)
    : device_(enter_context(device)), stream_(stream), workspace_(workspace) {
  check(table().shares_host_memory(&shares_host_memory_));
}

Index Queue::wanted_blocks() const {
  int count = 0;
  check(cuDeviceGetAttribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device_));
  return 4 * count;
}

std::pair<Index, Dim3> Queue::element_grid(Index rows, Index columns) const {
  const bool is_flat = columns == 1 || rows >= (shares_host_memory_ ? 256 : 768);
  const uint32_t threads = !shares_host_memory_ ? 256 : is_flat ? 32 : 64;
  const Dim3 block = is_flat ? Dim3{threads} : Dim3{32, threads / 32};
  const Index steps = steps_for(static_cast<int>(threads));
  return {divide_up<Index>(rows, block.x * (is_flat ? steps : 1)) *
              divide_up<Index>(columns, is_flat ? 1 : block.y * steps),
          block};
}

void Queue::launch_with(Kernel kernel, Index blocks, Dim3 block, const void* parameters) {
  if (blocks == 0) return;
  if (blocks > INT32_MAX) unsupported("work of this size");
  CUkernel found = Shared::get().kernel(std::string(kernel.is_mixed ? "mixed_" : "").append(kernel.stem) +
                                        '_' + facts(kernel.type).name);
  void* arguments[] = {const_cast<void*>(parameters)};
  check(cuLaunchKernel(reinterpret_cast<CUfunction>(found), blocks, 1, 1, block.x, block.y, 1, 0, stream_,
                       arguments, nullptr));
}

void Queue::on_host(driver::HostWork work) {
  check(table().submit_host_work(stream_, entry_point, std::move(work)));
}

void Queue::copy(void* to, const void* from, size_t bytes) {
  check(cuMemcpyAsync(address_of(to), address_of(from), bytes, stream_));
}

void Queue::copy_runs(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                      size_t runs) {
  const CUDA_MEMCPY2D runs_copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                   .srcDevice = address_of(from),
                                   .srcPitch = from_pitch,
                                   .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                   .dstDevice = address_of(to),
                                   .dstPitch = to_pitch,
                                   .WidthInBytes = bytes,
                                   .Height = runs};
  check(cuMemcpy2DAsync(&runs_copy, stream_));
}

void Queue::clear(void* memory, size_t bytes) {
  check(cuMemsetD8Async(address_of(memory), 0, bytes, stream_));
}

void Queue::wait() { check(cuStreamSynchronize(stream_)); }

void Queue::read(void* to, const void* from, size_t bytes) {
  copy(to, from, bytes);
  wait();
}

Temporary::Temporary(Queue& queue, Type type, Index count) : queue_(queue), before_(queue.workspace_) {
  const size_t bytes = std::max<Index>(count, 1) * facts(type).bytes;
  Workspace& room = queue.workspace_;
  if (std::align(256, bytes, room.start, room.bytes) != nullptr) {
    data_ = {room.start, type};
    room = {data_.as<char>() + bytes, room.bytes - bytes};
    return;
  }
  CUdeviceptr address = 0;
  check(cuMemAllocFromPoolAsync(&address, bytes, Shared::get().pool(queue.device_), queue.stream_));
  data_ = {reinterpret_cast<void*>(address), type};
  is_pooled_ = true;
}

Temporary::~Temporary() {
  queue_.workspace_ = before_;
  if (is_pooled_) cuMemFreeAsync(address_of(data_.pointer), queue_.stream_);
}

void run_aside(const std::function<void(Queue&)>& work) {
  const int device = enter_context();
  const RelaxedCapture relaxed;
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  const std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy)> own(stream, cuStreamDestroy);
  Queue queue(device, stream);
  work(queue);
  queue.wait();
}

Buffer allocate(size_t bytes, const void* contents) {
  enter_context();
  const RelaxedCapture relaxed;
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, std::max<size_t>(bytes, 1)));
  unsigned long long owner = 0;
  check(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_BUFFER_ID, address));
  Buffer buffer(reinterpret_cast<void*>(address), [owner](void* memory) {
    // After a reset of the device the memory is gone, and its address may be somebody else's.
    const RelaxedCapture relaxed_again;
    unsigned long long now = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void* into = &now;
    cuPointerGetAttributes(1, &attribute, &into, address_of(memory));
    if (now == owner) cuMemFree(address_of(memory));
  });
  if (contents != nullptr) run_aside([&](Queue& queue) { queue.copy(buffer.get(), contents, bytes); });
  return buffer;
}

}  // namespace anywarp::maths
