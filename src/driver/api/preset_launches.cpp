// The oldest way to launch: the shape and the arguments are set on the function first.

#include <cstring>

#include "driver/api/api_call.h"
#include "driver/function.h"
#include "driver/texture.h"

using namespace anywarp::driver;

namespace {

constexpr size_t most_argument_bytes = 32764;

void set_argument(CUfunction function, int offset, const void* value, size_t bytes) {
  std::vector<std::byte>& arguments = Function::from_either(function)->preset.arguments;
  if (offset < 0 || offset + bytes > most_argument_bytes)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} bytes at offset {} are not within a kernel's arguments.", bytes,
           offset);
  arguments.resize(std::max(arguments.size(), offset + bytes));
  if (bytes != 0) std::memcpy(&arguments[offset], required(value), bytes);
}

}  // namespace

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return api_call([&] {
    Function::from_either(function)->preset.shape.block = {static_cast<uint32_t>(x), static_cast<uint32_t>(y),
                                                           static_cast<uint32_t>(z)};
  });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return api_call([&] { Function::from_either(function)->preset.shape.dynamic_shared_bytes = bytes; });
}

CUresult cuParamSetSize(CUfunction function, unsigned bytes) {
  return api_call([&] {
    set_argument(function, static_cast<int>(bytes), nullptr, 0);
    Function::from_either(function)->preset.argument_bytes = bytes;
  });
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned value) {
  return api_call([&] { set_argument(function, offset, &value, sizeof value); });
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return api_call([&] { set_argument(function, offset, &value, sizeof value); });
}

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned bytes) {
  return api_call([&] { set_argument(function, offset, value, bytes); });
}

// A kernel sees all of its module's references without being told.
CUresult cuParamSetTexRef(CUfunction function, int, CUtexref reference) {
  return api_call([&] {
    Function::from_either(function);
    Reference::from(reference);
  });
}

CUresult cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream) {
  return api_call([&] {
    const auto function = Function::from_either(handle);
    auto& [shape, arguments, bytes] = function->preset;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    return cuLaunchKernel(handle, width, height, 1, shape.block.x, shape.block.y, shape.block.z,
                          shape.dynamic_shared_bytes, stream, nullptr, extra);
  });
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

CUresult cuLaunch(CUfunction function) { return cuLaunchGrid(function, 1, 1); }
