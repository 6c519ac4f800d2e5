// Streams and events.

#include <algorithm>

#include "driver/api/api_call.h"
#include "driver/context.h"
#include "driver/event.h"
#include "driver/hardware.h"
#include "driver/memory/pool.h"
#include "driver/stream.h"

using namespace anywarp::driver;

namespace {

CUresult readiness(bool is_ready) { return is_ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; }

CUstreamAttrID checked(CUstreamAttrID id) {
  constexpr std::array known = {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
                                CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN};
  if (std::ranges::count(known, id) == 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "{} is not an attribute of a stream.", static_cast<int>(id));
  return id;
}

}  // namespace

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return api_result(stream, [&] {
    require_flags(flags, CU_STREAM_NON_BLOCKING);
    return Context::usable()->streams().create(flags, std::clamp(priority, greatest_priority, 0))->handle();
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return api_result(priority, [&] { return usable_stream(stream)->priority(); });
}

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue* value) {
  return api_result(value, [&] {
    const auto stream = usable_stream(handle);
    const Stream::Attributes set = stream->attributes();
    if (const auto found = set.find(checked(id)); found != set.end()) return found->second;
    CUstreamAttrValue initial{};
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) initial.priority = stream->priority();
    if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY) initial.syncPolicy = CU_SYNC_POLICY_AUTO;
    return initial;
  });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  return api_call([&] { usable_stream(stream)->set_attributes({{checked(id), *required(value)}}); });
}

CUresult cuStreamCopyAttributes(CUstream destination, CUstream source) {
  return api_call([&] { usable_stream(destination)->set_attributes(usable_stream(source)->attributes()); });
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  return release_call([&] {
    const auto stream = Stream::from(handle);
    stream->context().streams().retire(*stream);
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return api_result(flags, [&] { return usable_stream(stream)->flags(); });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return api_result(id, [&] { return usable_stream(stream)->id(); });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return api_result(device, [&] { return usable_stream(stream)->context().device().ordinal(); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return api_result(context, [&] { return usable_stream(stream)->context().handle(); });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green_context) {
  return api_call([&] {
    store_if_wanted(context, usable_stream(stream)->context().handle());
    store_if_wanted(green_context, nullptr);
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return api_call([&] { return readiness(usable_stream(stream)->query()); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return api_call([&] {
    usable_stream(stream)->synchronize();
    Pool::trim_all();
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_EVENT_WAIT_EXTERNAL);
    Event::from(event)->hold_up(*usable_stream(stream), flags != 0);
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return api_call([&] { usable_stream(stream)->submit(operation::HostFunction{required(function), data}); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* data, unsigned flags) {
  return api_call([&] {
    require_flags(flags, 0);
    usable_stream(stream)->submit(operation::Callback{required(function), stream, data});
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return api_result(event, [&] { return Event::create(Context::usable(), flags)->handle(); });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return release_call([&] { Event::from(event)->revoke(); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return api_call([&] { Event::from(event)->record(*usable_stream(stream)); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return api_call([&] {
    require_flags(flags, CU_EVENT_RECORD_EXTERNAL);
    Event::from(event)->record(*usable_stream(stream), flags != 0);
  });
}

CUresult cuEventQuery(CUevent event) {
  return api_call([&] { return readiness(Event::from(event)->query()); });
}

CUresult cuEventSynchronize(CUevent event) {
  return api_call([&] {
    Event::from(event)->synchronize();
    Pool::trim_all();
  });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return api_call([&] {
    float& result = *required(milliseconds);
    const std::optional<float> elapsed = Event::from(end)->milliseconds_since(*Event::from(start));
    if (elapsed) result = *elapsed;
    return readiness(elapsed.has_value());
  });
}

// Earlier versions that differ in nothing that we offer.
CUresult cuStreamDestroy(CUstream stream) { return cuStreamDestroy_v2(stream); }
CUresult cuEventDestroy(CUevent event) { return cuEventDestroy_v2(event); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
