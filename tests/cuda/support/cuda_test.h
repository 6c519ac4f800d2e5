#pragma once

// What the CUDA tests share. A suite's name says where it may run:
//   Anywarp*   checks what only this project promises, such as its messages and its refusals;
//   Faulting*  makes a kernel fault on purpose, which NVIDIA's driver does not recover from.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace cuda_test {

// These throw, which fails the running test with the error's name.
inline void check(cudaError_t result, int line = __builtin_LINE()) {
  if (result == cudaSuccess) return;
  throw std::runtime_error(std::string(cudaGetErrorName(result)) + " at line " + std::to_string(line));
}

inline void check(CUresult result, int line = __builtin_LINE()) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  throw std::runtime_error(std::string(name) + " at line " + std::to_string(line));
}

inline bool has(CUdevice_attribute attribute) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, attribute, 0));
  return value != 0;
}

// An array in device memory, zeroed unless values are given.
template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
  explicit DeviceArray(const std::vector<T>& values) : count_(values.size()) {
    check(cudaMalloc(&data_, bytes()));
    check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return static_cast<T*>(data_); }
  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(data_); }
  size_t size() const { return count_; }
  size_t bytes() const { return count_ * sizeof(T); }

  // Waits for the default stream, and throws if a launch before it was refused or has failed.
  std::vector<T> read() const {
    check(cudaGetLastError());
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  void* data_ = nullptr;
  size_t count_;
};

// PTX text, loaded into the runtime's context.
class PtxModule {
 public:
  explicit PtxModule(const std::string& ptx) {
    check(cudaFree(nullptr));
    check(cuModuleLoadData(&module_, ptx.c_str()));
  }
  PtxModule(const PtxModule&) = delete;
  PtxModule& operator=(const PtxModule&) = delete;
  ~PtxModule() { cuModuleUnload(module_); }

  CUmodule handle() const { return module_; }

  CUfunction function(const char* name) const {
    CUfunction result = nullptr;
    check(cuModuleGetFunction(&result, module_, name));
    return result;
  }

  // Queues a kernel on the default stream. Each argument must have the size of its parameter.
  template <typename... Arguments>
  void launch(const char* name, dim3 grid, dim3 block, Arguments... arguments) const {
    void* pointers[] = {static_cast<void*>(&arguments)..., nullptr};
    check(cuLaunchKernel(function(name), grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr,
                         pointers, nullptr));
  }

 private:
  CUmodule module_ = nullptr;
};

}  // namespace cuda_test
