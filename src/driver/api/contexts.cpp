// Contexts.

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/graph/capture.h"
#include "driver/hardware.h"
#include "driver/memory/pool.h"
#include "driver/stream.h"

using namespace anywarp::driver;

namespace {

void through_new_stream(CUcontext handle, const std::function<void(StreamSet&, Stream&)>& use) {
  const auto context = Context::from(handle);
  context->check();
  capture::forbid_waiting_for(*context);
  StreamSet& streams = context->streams();
  const std::shared_ptr<Stream> stream = streams.create(CU_STREAM_NON_BLOCKING);
  const auto retirement = on_release([&] { streams.retire(*stream); });
  use(streams, *stream);
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return api_result(context, [&] {
    Device::from(device).retain_primary();
    return Device::from(device).primary_handle();
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return release_call([&] { Device::from(device).release_primary(); });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return release_call([&] { Device::from(device).reset_primary(); });
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return api_call([&] { Device::from(device).set_primary_flags(flags); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return api_call([&] {
    const Device::PrimaryState state = Device::from(device).primary_state();
    *required(flags) = state.flags;
    *required(active) = state.active;
  });
}

CUresult cuCtxCreate_v4(CUcontext* result, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return api_result(result, [&] {
    if (parameters != nullptr && parameters->execAffinityParams != nullptr &&
        parameters->numExecAffinityParams > 0) {
      refuse(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY,
             "a context cannot have part of a device. Pass no affinity.");
    }
    if (parameters != nullptr && parameters->cigParams != nullptr) {
      refuse(CUDA_ERROR_NOT_SUPPORTED, "a context cannot be shared with a graphics API. Pass no cigParams.");
    }
    Context::check_flags(flags);
    const auto context = Context::create(Device::from(device));
    context->set_flags(flags);
    context->activate();
    push_context(context->handle());
    return context->handle();
  });
}

CUresult cuCtxCreate_v3(CUcontext* result, CUexecAffinityParam* affinity, int count, unsigned flags,
                        CUdevice device) {
  CUctxCreateParams parameters = {affinity, count, nullptr};
  return cuCtxCreate_v4(result, &parameters, flags, device);
}

CUresult cuCtxCreate_v2(CUcontext* result, unsigned flags, CUdevice device) {
  return cuCtxCreate_v4(result, nullptr, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  return release_call([&] {
    const auto context = Context::from(required(handle));
    if (handle == context->device().primary_handle()) {
      refuse(CUDA_ERROR_INVALID_CONTEXT, "this is a primary context. Use cuDevicePrimaryCtxRelease.");
    }
    context->tear_down();
    context->revoke();
    if (top_context() == handle) pop_context();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) { return api_result(context, top_context); }

CUresult cuCtxSetCurrent(CUcontext context) {
  return api_call([&] {
    if (context != nullptr) Context::from(context);
    pop_context();
    if (context != nullptr) push_context(context);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return api_call([&] { push_context(Context::from(required(context))->handle()); });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return api_call([&] {
    if (top_context() == nullptr) decline(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context to pop");
    store_if_wanted(context, pop_context());
  });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return api_result(device, [&] { return Context::from_or_current(context)->device().ordinal(); });
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return api_call([&] {
    const auto context = Context::from_or_current(handle);
    capture::forbid_waiting_for(*context);
    context->wait();
    Pool::trim_all();
    context->check();
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return api_result(id, [&] { return Context::from_or_current(context)->id(); });
}

// The release in which contexts last changed.
CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return api_result(version, [&] {
    Context::from_or_current(context);
    return 3020;
  });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return api_result(flags, [] { return Context::current()->flags(); });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return api_call([&] { Context::current()->set_flags(flags); });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return api_result(value, [&] { return Context::usable()->limit(limit); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return api_call([&] { Context::usable()->set_limit(limit, value); });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* preference) {
  return api_result(preference, [] { return Context::usable()->cache_preference.load(); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
  return api_call([&] {
    require_flags(preference, CU_FUNC_CACHE_PREFER_EQUAL);
    Context::usable()->cache_preference = preference;
  });
}

// The size of a bank is fixed, as on every device since Maxwell.
CUresult cuCtxGetSharedMemConfig(CUsharedconfig* banks) {
  return api_result(banks, [] {
    Context::usable();
    return CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
  });
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig) {
  return api_call([] { Context::usable(); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return api_call([&] {
    store_if_wanted(least, 0);
    store_if_wanted(greatest, greatest_priority);
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return api_call([&] {
    require_flags(flags, 0);
    const auto peer = Context::from(handle);
    const auto context = Context::usable();
    if (&peer->device() == &context->device() || !context->device().reaches(peer->device()))
      decline(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the two contexts are not on devices that are peers");
    if (!context->set_peer_access(*peer, true))
      decline(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is enabled already");
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return api_call([&] {
    if (!Context::usable()->set_peer_access(*Context::from(peer), false))
      decline(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access is not enabled");
  });
}

CUresult cuCtxAttach(CUcontext* result, unsigned flags) {
  return api_result(result, [&] {
    require_flags(flags, 0);
    const auto context = Context::current();
    ++context->attachments;
    return context->handle();
  });
}

CUresult cuCtxDetach(CUcontext handle) {
  return release_call([&] {
    const auto context = Context::from(handle);
    if (handle != top_context())
      refuse(CUDA_ERROR_INVALID_CONTEXT, "the context is not this thread's. Make it current first.");
    return --context->attachments == 0 ? cuCtxDestroy_v2(handle) : CUDA_SUCCESS;
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent handle) {
  return api_call([&] {
    through_new_stream(context, [&](StreamSet& streams, Stream& stream) {
      streams.gather_in(stream);
      Event::from(handle)->record(stream);
    });
  });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent handle) {
  return api_call([&] {
    through_new_stream(context, [&](StreamSet& streams, Stream& stream) {
      Event::from(handle)->hold_up_outside_capture(stream);
      streams.hold_all(stream.mark());
    });
  });
}

CUresult cuCtxGetExecAffinity(CUexecAffinityParam* affinity, CUexecAffinityType type) {
  return api_result(affinity, [&] {
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT)
      decline(CUDA_ERROR_INVALID_VALUE, "there is no such affinity");
    return CUexecAffinityParam{type, {{Context::current()->device().properties().multiprocessors}}};
  });
}

// No device lets us say what stays in its caches.
CUresult cuCtxResetPersistingL2Cache() {
  return api_call([] { Context::usable(); });
}

// Earlier versions that differ in nothing that we offer.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return cuDevicePrimaryCtxRelease_v2(device); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return cuDevicePrimaryCtxReset_v2(device); }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return cuDevicePrimaryCtxSetFlags_v2(device, flags);
}
CUresult cuCtxDestroy(CUcontext context) { return cuCtxDestroy_v2(context); }
CUresult cuCtxPushCurrent(CUcontext context) { return cuCtxPushCurrent_v2(context); }
CUresult cuCtxPopCurrent(CUcontext* context) { return cuCtxPopCurrent_v2(context); }
CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }
CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }
