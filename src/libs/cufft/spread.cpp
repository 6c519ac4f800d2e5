#include <cuda.h>

#include <algorithm>

#include "libs/cufft/functions.h"
#include "libs/cufft/statuses.h"

namespace anywarp::cufft {
namespace {

struct Spread : cudaLibXtDesc {
  cudaXtDesc pieces{};
  std::vector<Buffer> memory;
};

// While this lives, the thread's context is the device's primary one.
class OnDevice {
 public:
  explicit OnDevice(int device) {
    CUcontext context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxPushCurrent(context));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cuCtxPopCurrent(nullptr); }
};

// One device's share of the natural array: `runs` of `bytes`, `pitch` apart from `start` on.
struct Piece {
  size_t start, bytes, runs, pitch;
};

size_t total_bytes(const Request& request) {
  return request.batch * request.sizes[0] * request.sizes[1] * request.sizes[2] *
         facts(request.input_type).bytes;
}

bool can_shuffle(const Request& request) { return request.batch == 1 && request.rank > 1; }

// The slowest dimension is cut, or if the array is shuffled the next. The first devices get what is left
// over.
Piece piece_of(const Request& request, int format, size_t which, size_t devices) {
  const bool is_shuffled = can_shuffle(request) &&
                           (format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED || format == CUFFT_XT_FORMAT_OUTPUT);
  const size_t slowest = request.batch > 1 ? request.batch : request.sizes[request.rank - 1];
  const size_t runs = is_shuffled ? slowest : 1;
  const size_t length = is_shuffled ? request.sizes[request.rank - 2] : slowest;
  const size_t pitch = total_bytes(request) / runs;
  const auto bound = [&](size_t at) {
    return (at * (length / devices) + std::min(at, length % devices)) * (pitch / length);
  };
  return {bound(which), bound(which + 1) - bound(which), runs, pitch};
}

const Request& request_of(int handle) {
  if (plan_of(handle).devices.empty()) throw_failure(invalid_plan, "the plan is not for several devices.");
  return transform_of(handle).request();
}

// Between a spread array and a natural one, after all that its devices have been given. It waits.
void transfer(int handle, const cudaLibXtDesc* spread, void* natural, bool gathers) {
  const Request& request = request_of(handle);
  const cudaXtDesc& pieces = required(required(spread).descriptor);
  for (int which = 0; which < pieces.nGPUs; ++which) {
    const auto [start, bytes, runs, pitch] = piece_of(request, spread->subFormat, which, pieces.nGPUs);
    char* const place = &required(static_cast<char*>(natural)) + start;
    const OnDevice there(pieces.GPUs[which]);
    check(cuCtxSynchronize());
    Queue queue(pieces.GPUs[which], nullptr);
    gathers ? queue.copy_runs(place, pitch, pieces.data[which], bytes, bytes, runs)
            : queue.copy_runs(pieces.data[which], bytes, place, pitch, bytes, runs);
    queue.wait();
  }
}

}  // namespace

void set_devices(int handle, int count, const int* devices) {
  Plan& plan = plan_of(handle);
  if (plan.transform) throw_failure(invalid_plan, "the devices must be chosen before the plan is made.");
  require(count >= 2 && count <= MAX_CUDA_DESCRIPTOR_GPUS && devices != nullptr,
          "a plan takes 2 to 64 devices");
  int present = 0;
  check(cuDeviceGetCount(&present));
  if (!std::all_of(devices, devices + count, [&](int device) { return device >= 0 && device < present; }))
    throw_failure(invalid_device, fmt::format("there are only {} devices.", present));
  plan.devices.assign(devices, devices + count);
}

cudaLibXtDesc* allocate_spread(int handle, int format) {
  const Request& request = request_of(handle);
  const std::vector<int>& devices = plan_of(handle).devices;
  auto spread = std::make_unique<Spread>();
  spread->descriptor = &spread->pieces;
  spread->library = LIB_FORMAT_CUFFT;
  spread->subFormat = at_most(format, +CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED, "the format");
  spread->pieces.nGPUs = static_cast<int>(devices.size());
  for (size_t which = 0; which < devices.size(); ++which) {
    const auto size = [&](int its_format) {
      const Piece piece = piece_of(request, its_format, which, devices.size());
      return piece.bytes * piece.runs;
    };
    const OnDevice there(spread->pieces.GPUs[which] = devices[which]);
    spread->pieces.size[which] =
        std::max(size(CUFFT_XT_FORMAT_INPLACE), size(CUFFT_XT_FORMAT_INPLACE_SHUFFLED));
    spread->pieces.data[which] = spread->memory.emplace_back(allocate(spread->pieces.size[which])).get();
  }
  return spread.release();
}

void free_spread(cudaLibXtDesc* spread) { delete static_cast<Spread*>(spread); }

void copy_spread(int handle, void* to, void* from, int direction) {
  if (at_most(direction, +CUFFT_COPY_DEVICE_TO_DEVICE, "the direction") == CUFFT_COPY_HOST_TO_DEVICE)
    return transfer(handle, static_cast<cudaLibXtDesc*>(to), from, false);
  if (direction == CUFFT_COPY_DEVICE_TO_HOST)
    return transfer(handle, static_cast<cudaLibXtDesc*>(from), to, true);
  std::vector<char> natural(total_bytes(request_of(handle)));
  transfer(handle, static_cast<cudaLibXtDesc*>(from), natural.data(), true);
  transfer(handle, static_cast<cudaLibXtDesc*>(to), natural.data(), false);
}

void execute_spread(int transform, int handle, cudaLibXtDesc* input, cudaLibXtDesc* output, int direction) {
  const Request& request = request_of(handle);
  const OnDevice there(plan_of(handle).device);
  const Buffer natural = allocate(total_bytes(request));
  transfer(handle, input, natural.get(), true);
  execute(transform, handle, natural.get(), natural.get(), direction);
  plan_of(handle).queue().wait();
  if (can_shuffle(request)) {
    required(output).subFormat = input->subFormat == CUFFT_XT_FORMAT_INPLACE_SHUFFLED
                                     ? CUFFT_XT_FORMAT_INPLACE
                                     : CUFFT_XT_FORMAT_INPLACE_SHUFFLED;
  }
  transfer(handle, output, natural.get(), false);
}

}  // namespace anywarp::cufft
