#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "driver/host_work.h"
#include "libs/maths/types.h"
#include "support/dim3.h"

struct CUstream_st;

namespace anywarp::maths {

// Memory that the program has given a library to work in.
struct Workspace {
  void* start = nullptr;
  size_t bytes = 0;
};

// A kernel's name is its stem, an underscore and its type's name.
struct Kernel {
  std::string_view stem;
  Type type;
  bool is_mixed = false;  // Whether it has to convert what it reads or writes.
};

// For one that computes in `type`, and uses memory of the `others`.
Kernel kernel_for(std::string_view stem, Type type, std::initializer_list<Type> others);

// Gives a thread that has no context the primary one of a device, as NVIDIA's runtime does. Returns the
// current context's device.
int enter_context(int device = 0);

// What one call of a library puts in a stream. All of it can be captured in a graph, but for what waits.
class Queue {
 public:
  Queue(int device, CUstream_st* stream, Workspace workspace = {});

  // Whether the host can use the device's memory in place.
  bool shares_host_memory() const { return shares_host_memory_; }
  // How many blocks keep the device busy.
  Index wanted_blocks() const;

  template <typename Parameters>
  void launch(Kernel kernel, Index blocks, Dim3 block, const Parameters& parameters) {
    launch_with(kernel, blocks, block, &parameters);
  }

  // Runs a kernel that calls the device's `for_elements`.
  template <typename Parameters>
  void for_elements(Kernel kernel, Index rows, Index columns, Index batch, const Parameters& parameters) {
    const auto [blocks, block] = element_grid(rows, columns);
    launch(kernel, blocks * batch, block, parameters);
  }

  void on_host(driver::HostWork work);
  // Between the device's memory and any other.
  void copy(void* to, const void* from, size_t bytes);
  void copy_runs(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes, size_t runs);
  void clear(void* memory, size_t bytes);
  void wait();
  // Copies to the host, and waits.
  void read(void* to, const void* from, size_t bytes);

  template <typename T>
  T read(const T* from) {
    T value{};
    read(&value, from, sizeof value);
    return value;
  }

 private:
  friend class Temporary;

  std::pair<Index, Dim3> element_grid(Index rows, Index columns) const;
  void launch_with(Kernel kernel, Index blocks, Dim3 block, const void* parameters);

  int device_;
  CUstream_st* stream_;
  Workspace workspace_;
  bool shares_host_memory_ = false;
};

// Device memory for the work that is queued while this lives. It comes from the workspace if that has room,
// so temporaries must end in the opposite order to their making.
class Temporary {
 public:
  Temporary(Queue& queue, Type type, Index count);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  Data data() const { return data_; }
  template <typename T>
  T* as() const {
    return data_.as<T>();
  }

 private:
  Queue& queue_;
  Workspace before_;
  Data data_;
  bool is_pooled_ = false;
};

// Gives `work` a stream that nothing else waits for, and waits for it. This is safe during any capture.
void run_aside(const std::function<void(Queue&)>& work);

// Device memory that a plan or a descriptor keeps. It can be made during a capture.
using Buffer = std::shared_ptr<void>;
Buffer allocate(size_t bytes, const void* contents = nullptr);

template <typename T>
Buffer upload(const std::vector<T>& values) {
  return allocate(values.size() * sizeof(T), values.data());
}

// What the handles of the libraries have in common.
struct Handle {
  Queue queue() const { return {device, stream, workspace}; }
  Scalar scalar(Data place) const { return scalar_at(place, has_device_scalars); }

  int device = enter_context();
  CUstream_st* stream = nullptr;
  Workspace workspace;
  bool has_device_scalars = false;
};

}  // namespace anywarp::maths
