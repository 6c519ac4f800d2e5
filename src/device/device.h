#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/variant.h"
#include "support/dim3.h"
#include "support/interval.h"
#include "support/os/sharing.h"

namespace anywarp::compiler {
class Program;
}

namespace anywarp::device {

// A CUDA pointer. Host memory and every device's memory share this one address space.
using Address = uint64_t;

struct Properties {
  std::string id;  // What --device calls it: "cpu", "vulkan:0", "interpreter:32".
  std::string name;
  std::string driver;  // Its name and version, if the device has one.
  std::array<uint8_t, 16> uuid{};
  std::array<uint8_t, 8> luid{};  // With the mask, what Windows knows a GPU by. Else they are zero.
  uint32_t node_mask = 0;
  uint64_t memory_bytes = 0;
  uint32_t multiprocessors = 1;
  uint32_t shared_bytes_per_block = 99 << 10;  // The most that a kernel can opt in to, as on 8.6.
  bool shares_host_memory = false;             // Whether an Address of any kind is also a host pointer.
  bool has_time_limit = false;                 // Whether the system stops a block that runs for long.
  bool borrows_host_memory = false;            // Whether `borrow` can succeed.
  bool maps_pages = false;                     // Whether `create_pages` can.
  bool exports_memory = false;                 // Whether `share` can.
};

enum class MemoryKind {
  Device,
  Pinned,  // The host uses it through the same pointer as kernels do. Also serves as managed memory.
};

// Memory as another process takes it in: `bytes` of a file, from `offset` on.
struct Export {
  struct Layout {
    uint64_t file_bytes = 0;
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint64_t memory_type = 0;  // The device's own.
  };

  os::Descriptor file;
  Layout layout;
};

// Device memory that has no address until it is mapped, and may then have several.
class Pages {
 public:
  virtual ~Pages() = default;
  virtual Export share() const = 0;
  // How far into a mapping the memory starts. Only imported memory may not start a page.
  virtual uint64_t lead_bytes() const { return 0; }
};

// A kernel compiled for one device and one variant.
class Executable {
 public:
  virtual ~Executable() = default;
  // Does now what compiling a usual launch would otherwise do.
  virtual void finish_compiling() const {}
};

struct Launch {
  const Executable* executable = nullptr;  // Lives until Queue::finish returns.
  Dim3 grid;
  uint32_t dynamic_shared_bytes = 0;
  std::span<const std::byte> arguments;  // Lives until Queue::launch returns.
};

// `rows` runs of `row_bytes`, each a pitch after the one before. Either side may be memory of this device,
// of either kind, or any other host memory, which lives until Queue::finish returns.
struct Copy {
  Address destination = 0;
  Address source = 0;
  uint64_t row_bytes = 0;
  uint64_t rows = 1;
  uint64_t destination_pitch = 0;
  uint64_t source_pitch = 0;
};

// Fills memory of this device, of either kind, or any other host memory, with a pattern of 1, 2 or 4 bytes,
// to which it is aligned.
struct Fill {
  Address destination = 0;
  uint32_t pattern = 0;
  uint32_t pattern_bytes = 1;
  uint64_t row_bytes = 0;
  uint64_t rows = 1;
  uint64_t pitch = 0;
};

// Runs work in order. A call may do the work before it returns or leave it for as late as `finish`, so
// streams get their asynchrony from the thread that feeds the queue. One thread uses a queue at a time;
// different queues are independent. Any call throws Error if earlier work has failed.
class Queue {
 public:
  virtual ~Queue() = default;
  virtual void launch(const Launch& launch) = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void fill(const Fill& fill) = 0;
  // Returns when all work is done, and the host and other queues can see its effects.
  virtual void finish() = 0;
  // When the queue last stood idle in `launch`, to finish compiling a kernel.
  virtual Interval last_compiling() const { return {}; }
};

// Thread-safe. The caller has checked ranges and shapes.
class Device {
 public:
  virtual ~Device() = default;
  virtual const Properties& properties() const = 0;

  // Aligned to 256 bytes at least. Throws Error when memory runs out.
  virtual Address allocate(uint64_t bytes, MemoryKind kind) = 0;
  // No unfinished work uses the memory.
  virtual void free(Address address) = 0;

  // Lets kernels use host memory that is not the device's, through the host's own pointers. Ranges may share
  // a page but not a byte. Returns false if the device cannot reach it.
  virtual bool borrow(Address address, uint64_t bytes) = 0;
  virtual void give_back(Address address) = 0;

  virtual std::unique_ptr<Pages> create_pages(uint64_t bytes) = 0;
  // The first `bytes` of the pages, at the start of a page of reserved addresses. They outlive the mapping.
  virtual void map(Address address, uint64_t bytes, const Pages& pages) = 0;
  virtual void unmap(Address address, uint64_t bytes) = 0;

  // Takes device memory from `allocate`. It may wait for running work.
  virtual Export share(Address address) = 0;
  // Takes what the same device has shared.
  virtual std::unique_ptr<Pages> import_pages(Export shared) = 0;

  // Goes through the kernel cache. Throws Error if this device cannot run the kernel.
  virtual std::unique_ptr<Executable> compile(const compiler::Program& program, std::string_view kernel,
                                              compiler::Variant variant) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;
};

}  // namespace anywarp::device
