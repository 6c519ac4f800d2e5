#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "device/device.h"
#include "driver/cuda_api.h"
#include "driver/stream_clock.h"

namespace anywarp::driver {

class Allocation;
class Executor;
class Function;
class Stream;

// A point in a stream's work: its first `position` operations. One without a stream is always reached.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;

  bool is_reached() const;
  void wait() const;
};

// A kernel's argument buffer, zeroed at first. The usual sizes need no allocation.
class Arguments {
 public:
  explicit Arguments(size_t size) : size_(size), large_(size > small_size ? size : 0) {}
  std::span<std::byte> bytes() { return {size_ > small_size ? large_.data() : small_.data(), size_}; }
  void set_address(size_t offset, device::Address address) {
    std::memcpy(&bytes()[offset], &address, sizeof address);
  }

 private:
  static constexpr size_t small_size = 256;

  size_t size_;
  std::vector<std::byte> large_;
  alignas(16) std::array<std::byte, small_size> small_{};
};

// All that a launch is given, but for its kernel and arguments.
struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  bool is_cooperative = false;
};

// What a stream can be asked to do. Each is checked when it is made, keeps alive what it uses, and names no
// stream to run in, so it can be copied and run again.
namespace operation {

struct Launch {
  std::shared_ptr<Function> function;
  const device::Executable* executable;  // The function owns it.
  LaunchShape shape;
  // Not zero if the executable is resumable. The address of the state is then the last argument.
  uint32_t block_state_bytes = 0;
  // The other arguments that the stream fills in.
  std::optional<uint32_t> print_buffer_offset;
  std::optional<uint32_t> launch_queue_offset;
  std::optional<uint32_t> grid_workspace_offset;
  Arguments arguments;
  Interval compiling;

  device::Launch for_device() {
    return {executable, shape.grid, shape.dynamic_shared_bytes, arguments.bytes()};
  }
};

// `slices` two-dimensional copies, each a stride after the one before.
struct Copy {
  device::Copy slice;
  uint64_t slices = 1;
  uint64_t destination_stride = 0;
  uint64_t source_stride = 0;
  // Null for pageable memory.
  std::shared_ptr<const Allocation> destination;
  std::shared_ptr<const Allocation> source;
  // The source's bytes, where they were taken from the program when the copy was queued.
  std::shared_ptr<const std::vector<std::byte>> snapshot;
};

struct Fill {
  device::Fill fill;
  std::shared_ptr<const Allocation> destination;
};

struct Wait {
  Mark mark;
};

struct Timestamp {
  std::shared_ptr<StreamClock::Reading> time;
};

// Skipped if the context has failed.
struct HostFunction {
  CUhostFn function;
  void* data;
  // In place of those two, the work of one of our libraries. To a program it is as good as a kernel.
  std::shared_ptr<const std::function<void(Executor&)>> library_work;
  const char* library_function = nullptr;  // The one that queued it.
};

// Runs even if the context has failed, and is told so.
struct Callback {
  CUstreamCallback function;
  CUstream stream;
  void* data;
};

// The driver's own work on the host, or just something to keep alive. It runs even if the context has failed.
struct Routine {
  std::function<void(Executor&)> body;
};

}  // namespace operation

using Operation =
    std::variant<std::monostate, operation::Launch, operation::Copy, operation::Fill, operation::Wait,
                 operation::Timestamp, operation::HostFunction, operation::Callback, operation::Routine>;

// Whether the device does it. Any other operation is the host's, and needs all earlier ones to be complete.
inline bool is_device_work(const Operation& operation) {
  return std::holds_alternative<operation::Launch>(operation) ||
         std::holds_alternative<operation::Copy>(operation) ||
         std::holds_alternative<operation::Fill>(operation);
}

}  // namespace anywarp::driver
