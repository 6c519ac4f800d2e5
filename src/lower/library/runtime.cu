// CUDA's device runtime, by the names and structures of cuda_device_runtime_api.h. The host runs what a grid
// has queued one request at a time, in order, so streams and events have nothing left to do.

#include "lower/library/device.h"
#include "lower/library/launch_queue.h"

#define EXPORTED extern "C" DEVICE

namespace anywarp::lower {

using Size = __SIZE_TYPE__;
using Handle = unsigned long long;

using enum Status;

struct Shape {
  unsigned x, y, z;
};

struct Extent {
  Size width, height, depth;
};

struct PitchedPointer {
  char* pointer;
  Size pitch, width, height;
};

struct BoxCopy {
  struct Side {
    void* array;
    Extent corner;
    PitchedPointer memory;
  } source, destination;
  Extent extent;
};

EXPORTED void* malloc(Size bytes);
EXPORTED void free(void* pointer);
// Lowering supplies it, with a word for each thread.
EXPORTED Status __anywarp_exchange_last_error(Status status);

namespace {

constexpr Handle tail_stream = 3;
constexpr Handle any_other_handle = 256;

template <typename T>
using Global = __attribute__((address_space(1))) T;

INLINE Global<LaunchQueue>* queue() {
  Handle address = 0;
  asm("mov.u64 %0, %%anywarp_launch_queue;" : "=l"(address));
  return reinterpret_cast<Global<LaunchQueue>*>(address);
}

INLINE unsigned count_up(Global<unsigned>* word) {
  unsigned old = 0;
  asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], 1;" : "=r"(old) : "l"(word) : "memory");
  return old;
}

INLINE Status failure(Status status) {
  __anywarp_exchange_last_error(status);
  return status;
}

template <typename T>
INLINE Status give(T* into, T value) {
  *into = value;
  return Success;
}

// Null if the queue is full.
INLINE Global<QueuedRequest>* take_request(QueuedRequest::Kind kind) {
  const unsigned index = count_up(&queue()->taken);
  if (index >= queue()->capacity) {
    failure(LaunchPendingCountExceeded);
    return nullptr;
  }
  auto* const request = reinterpret_cast<Global<QueuedRequest>*>(reinterpret_cast<Handle>(queue() + 1) +
                                                                 Handle{index} * queue()->request_bytes);
  request->place = 0;
  request->kind = kind;
  return request;
}

INLINE Status enqueue(Global<QueuedRequest>* request, Handle stream) {
  request->is_tail = stream == tail_stream ? 1 : 0;
  request->place = count_up(&queue()->queued) + 1;
  return Success;
}

INLINE void* parameters_of(Global<QueuedRequest>* request) {
  return request != nullptr ? reinterpret_cast<void*>(reinterpret_cast<Handle>(request + 1)) : nullptr;
}

INLINE Global<QueuedRequest>* request_of(void* parameters) {
  return reinterpret_cast<Global<QueuedRequest>*>(reinterpret_cast<Handle>(parameters)) - 1;
}

INLINE void describe(Global<QueuedRequest>* request, void* kernel, Shape grid, Shape block,
                     unsigned shared_bytes) {
  request->kernel = reinterpret_cast<Handle>(kernel);
  request->shared_bytes = shared_bytes;
  request->grid[0] = grid.x, request->grid[1] = grid.y, request->grid[2] = grid.z;
  request->block[0] = block.x, request->block[1] = block.y, request->block[2] = block.z;
}

INLINE Status launch(void* parameters, Handle stream) {
  if (parameters == nullptr) return failure(InvalidValue);
  Global<QueuedRequest>* const request = request_of(parameters);
  const Global<unsigned>* const grid = request->grid;
  const Global<unsigned>* const block = request->block;
  // Zero wraps.
  const bool fits = grid[0] - 1 < 0x7fff'ffff && grid[1] - 1 < 65535 && grid[2] - 1 < 65535 &&
                    block[0] - 1 < 1024 && block[1] - 1 < 1024 && block[2] - 1 < 64 &&
                    block[0] * block[1] * block[2] <= 1024;
  return fits ? enqueue(request, stream) : failure(InvalidConfiguration);
}

INLINE QueuedRequest::Side side(const void* pointer, Size pitch = 0, Size slice_rows = 0) {
  return {reinterpret_cast<Handle>(pointer), pitch, slice_rows};
}

INLINE QueuedRequest::Side side(const BoxCopy::Side& box) {
  const auto& [pointer, pitch, width, height] = box.memory;
  return side(pointer + (box.corner.depth * height + box.corner.height) * pitch + box.corner.width, pitch,
              height);
}

INLINE void store(Global<QueuedRequest::Side>* into, QueuedRequest::Side value) {
  into->address = value.address, into->pitch = value.pitch, into->slice_rows = value.slice_rows;
}

INLINE Status transfer(QueuedRequest::Kind kind, QueuedRequest::Side to, QueuedRequest::Side from,
                       int pattern, Extent extent, Handle stream) {
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return Success;
  Global<QueuedRequest>* const request = take_request(kind);
  if (request == nullptr) return LaunchPendingCountExceeded;
  store(&request->destination, to);
  store(&request->source, from);
  request->width = extent.width, request->height = extent.height, request->depth = extent.depth;
  request->pattern = pattern;
  return enqueue(request, stream);
}

INLINE Status copy(QueuedRequest::Side to, QueuedRequest::Side from, Extent extent, Handle stream) {
  return transfer(QueuedRequest::Kind::Copy, to, from, 0, extent, stream);
}

INLINE Status fill(QueuedRequest::Side to, int pattern, Extent extent, Handle stream) {
  return transfer(QueuedRequest::Kind::Fill, to, {}, pattern, extent, stream);
}

}  // namespace

// A function that takes a stream has a twin for programs whose default stream is per thread.
#define WITH_STREAM(name, parameters, result)                    \
  EXPORTED Status __cudaCDP2##name parameters { return result; } \
  EXPORTED Status __cudaCDP2##name##_ptsz parameters { return result; }

EXPORTED void* __cudaCDP2GetParameterBuffer(Size, Size bytes) {
  if (sizeof(QueuedRequest) + bytes <= queue()->request_bytes)
    return parameters_of(take_request(QueuedRequest::Kind::Kernel));
  failure(InvalidValue);
  return nullptr;
}

EXPORTED void* __cudaCDP2GetParameterBufferV2(void* kernel, Shape grid, Shape block, unsigned shared_bytes) {
  Global<QueuedRequest>* const request = take_request(QueuedRequest::Kind::Kernel);
  if (request != nullptr) describe(request, kernel, grid, block, shared_bytes);
  return parameters_of(request);
}

namespace {

// A kernel without parameters need not have asked for a buffer.
INLINE Status launch(void* kernel, void* parameters, Shape grid, Shape block, unsigned shared_bytes,
                     Handle stream) {
  if (parameters == nullptr) parameters = parameters_of(take_request(QueuedRequest::Kind::Kernel));
  if (parameters == nullptr) return LaunchPendingCountExceeded;
  describe(request_of(parameters), kernel, grid, block, shared_bytes);
  return launch(parameters, stream);
}

}  // namespace

WITH_STREAM(LaunchDeviceV2, (void* parameters, Handle stream), launch(parameters, stream))
WITH_STREAM(LaunchDevice,
            (void* kernel, void* parameters, Shape grid, Shape block, unsigned shared_bytes, Handle stream),
            launch(kernel, parameters, grid, block, shared_bytes, stream))

WITH_STREAM(MemcpyAsync, (void* to, const void* from, Size bytes, int, Handle stream),
            copy(side(to), side(from), {bytes, 1, 1}, stream))
WITH_STREAM(Memcpy2DAsync,
            (void* to, Size to_pitch, const void* from, Size from_pitch, Size width, Size height, int,
             Handle stream),
            copy(side(to, to_pitch), side(from, from_pitch), {width, height, 1}, stream))
WITH_STREAM(Memcpy3DAsync, (const BoxCopy* box, Handle stream),
            box->source.array != nullptr || box->destination.array != nullptr
                ? failure(InvalidValue)
                : copy(side(box->destination), side(box->source), box->extent, stream))
WITH_STREAM(MemsetAsync, (void* to, int pattern, Size bytes, Handle stream),
            fill(side(to), pattern, {bytes, 1, 1}, stream))
WITH_STREAM(Memset2DAsync, (void* to, Size pitch, int pattern, Size width, Size height, Handle stream),
            fill(side(to, pitch), pattern, {width, height, 1}, stream))
WITH_STREAM(Memset3DAsync, (PitchedPointer to, int pattern, Extent extent, Handle stream),
            fill(side(to.pointer, to.pitch, to.height), pattern, extent, stream))

WITH_STREAM(StreamWaitEvent, (Handle, Handle, unsigned), Success)
WITH_STREAM(EventRecord, (Handle, Handle), Success)
WITH_STREAM(EventRecordWithFlags, (Handle, Handle, unsigned), Success)
EXPORTED Status __cudaCDP2StreamCreateWithFlags(Handle* stream, unsigned) {
  return give(stream, any_other_handle);
}
EXPORTED Status __cudaCDP2EventCreateWithFlags(Handle* event, unsigned) {
  return give(event, any_other_handle);
}
EXPORTED Status __cudaCDP2StreamDestroy(Handle) { return Success; }
EXPORTED Status __cudaCDP2EventDestroy(Handle) { return Success; }

EXPORTED Status __cudaCDP2Malloc(void** pointer, Size bytes) {
  *pointer = malloc(bytes);
  return *pointer != nullptr || bytes == 0 ? Success : failure(MemoryAllocation);
}

EXPORTED Status __cudaCDP2Free(void* pointer) {
  free(pointer);
  return Success;
}

EXPORTED Status __cudaCDP2GetDevice(int* device) { return give(device, +queue()->device); }
EXPORTED Status __cudaCDP2GetDeviceCount(int* count) { return give(count, +queue()->device_count); }
EXPORTED Status __cudaCDP2RuntimeGetVersion(int* version) { return give(version, +queue()->runtime_version); }

EXPORTED Status __cudaCDP2DeviceGetAttribute(int* value, unsigned attribute, int device) {
  if (device != queue()->device) return failure(InvalidDevice);
  return attribute < LaunchQueue::attribute_count ? give(value, +queue()->attributes[attribute])
                                                  : failure(InvalidValue);
}

EXPORTED Status __cudaCDP2DeviceGetLimit(Size* value, unsigned limit) {
  return limit < LaunchQueue::limit_count ? give<Size>(value, queue()->limits[limit])
                                          : failure(UnsupportedLimit);
}

EXPORTED Status __cudaCDP2GetLastError() { return __anywarp_exchange_last_error(Success); }
EXPORTED Status __cudaCDP2PeekAtLastError() { return failure(__cudaCDP2GetLastError()); }

EXPORTED const char* __cudaCDP2GetErrorName(Status status) {
  const Global<StatusName>* entry = queue()->names;
  while (entry->status != status && entry->status != Unknown) ++entry;
  return reinterpret_cast<const char*>(reinterpret_cast<Handle>(entry->name));
}

EXPORTED const char* __cudaCDP2GetErrorString(Status status) { return __cudaCDP2GetErrorName(status); }

// The handle of a graph's condition is the address of its value.
EXPORTED void cudaGraphSetConditional(Handle condition, unsigned value) {
  *reinterpret_cast<Global<unsigned>*>(condition) = value;
}

}  // namespace anywarp::lower
