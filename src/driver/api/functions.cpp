// Asking about kernels, and launching them.

#include <cstdlib>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/function.h"
#include "driver/graph/capture.h"
#include "driver/hardware.h"
#include "driver/launch_attributes.h"
#include "driver/module.h"
#include "driver/stream.h"
#include "support/os/environment.h"

using namespace anywarp::driver;

namespace {

bool is_launch_blocking() {
  static const bool blocking = anywarp::os::variable("CUDA_LAUNCH_BLOCKING") == "1";
  return blocking;
}

void launch(const CUlaunchConfig& config, CUfunction function, LaunchArguments arguments) {
  LaunchShape shape = {{config.gridDimX, config.gridDimY, config.gridDimZ},
                       {config.blockDimX, config.blockDimY, config.blockDimZ},
                       config.sharedMemBytes};
  // These may be recorded while the kernel runs, and its end is the latest moment for that.
  std::vector<std::shared_ptr<Event>> events;
  for (unsigned index = 0; index < config.numAttrs; ++index) {
    const CUlaunchAttribute& attribute = required(config.attrs)[index];
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
      events.push_back(Event::from(attribute.value.programmaticEvent.event));
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      events.push_back(Event::from(attribute.value.launchCompletionEvent.event));
    } else {
      apply_attribute(attribute, shape);
    }
  }
  const auto stream = usable_stream(config.hStream);
  Operation work = Function::from_either(function, &stream->context())->make_launch(shape, arguments);
  const bool waits = is_launch_blocking() && !capture::includes(*stream);
  waits ? stream->submit_and_wait(std::move(work)) : stream->submit(std::move(work));
  for (const auto& event : events) event->record(*stream);
}

void store_parameter(const anywarp::lower::KernelLayout& layout, size_t index, size_t* offset, size_t* size) {
  // Programs count a kernel's parameters by asking until this fails.
  if (index >= layout.parameters.size())
    decline(CUDA_ERROR_INVALID_VALUE, "the kernel has no parameter {}", index);
  *required(offset) = layout.parameters[index].offset;
  store_if_wanted(size, layout.parameters[index].size);
}

uint32_t at_least(int lowest, int value, const char* what) {
  if (value < lowest) refuse(CUDA_ERROR_INVALID_VALUE, "{} is {}. Pass at least {}.", what, value, lowest);
  return value;
}

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return api_call([&] {
    launch({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream}, function,
           {parameters, extra});
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  return api_call([&] { launch(*required(config), function, {parameters, extra}); });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void** parameters) {
  return api_call([&] {
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
    launch({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &cooperative, 1},
           function, {parameters});
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return api_result(value, [&] { return Function::from_either(function)->attribute(attribute); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return api_call([&] { Function::from_either(function)->set_attribute(attribute, value); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return api_result(name, [&] { return Function::from_either(function)->name().c_str(); });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return api_result(module, [&] { return Function::from_either(function)->module().handle(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  return api_call([&] { store_parameter(Function::from_either(function)->layout(), index, offset, size); });
}

// Code is made only when the block's shape is known, so loading is reading the kernel.
CUresult cuFuncLoad(CUfunction function) {
  return api_call([&] { Function::from_either(function)->layout(); });
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  return api_result(state, [&] {
    const bool is_loaded = Function::from_either(function)->has_layout();
    return is_loaded ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
  });
}

// These three are hints about hardware that our devices do not let us arrange.
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache) {
  return api_call([&] { Function::from_either(function); });
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig) {
  return api_call([&] { Function::from_either(function); });
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache, CUdevice device) {
  return api_call([&] {
    Kernel::from(kernel);
    Device::from(device);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return api_result(function,
                    [&] { return Kernel::from(kernel)->function_in(*Context::usable())->handle(); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return api_result(library, [&] { return Kernel::from(kernel)->library().handle(); });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return api_result(name, [&] { return Kernel::from(kernel)->name().c_str(); });
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return api_call([&] { store_parameter(Kernel::from(kernel)->layout(), index, offset, size); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  return api_result(value, [&] { return Kernel::from(kernel)->attribute(attribute, Device::from(device)); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  return api_call([&] { Kernel::from(kernel)->set_attribute(attribute, value, Device::from(device)); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                              size_t shared_bytes, unsigned flags) {
  return api_result(blocks, [&] {
    require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    return Function::from_either(function)->occupancy().resident_blocks(
        at_least(1, threads, "the block size"), shared_bytes);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, 0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* blocks, int* threads, CUfunction handle,
                                                   CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                                   int limit, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    const auto function = Function::from_either(handle);
    const Occupancy occupancy = function->occupancy();
    const auto shared = [&](uint32_t size) {
      return shared_bytes_for ? shared_bytes_for(size) : shared_bytes;
    };
    const uint32_t size =
        occupancy.best_block_size(limit == 0 ? max_block_threads : at_least(0, limit, "the limit"), shared);
    const uint32_t multiprocessors = function->module().context().device().properties().multiprocessors;
    *required(threads) = size;
    *required(blocks) = size == 0 ? 0 : occupancy.resident_blocks(size, shared(size)) * multiprocessors;
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* blocks, int* threads, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(blocks, threads, function, shared_bytes_for, shared_bytes,
                                                   limit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction function, int blocks,
                                                 int threads) {
  return api_result(bytes, [&] {
    const Occupancy occupancy = Function::from_either(function)->occupancy();
    const uint32_t most = occupancy.resident_blocks(at_least(1, threads, "the block size"), 0);
    if (at_least(1, blocks, "the number of blocks") > most) {
      refuse(CUDA_ERROR_INVALID_VALUE, "only {} such blocks fit on a multiprocessor. Ask for fewer.", most);
    }
    return occupancy.dynamic_shared_room(blocks);
  });
}
