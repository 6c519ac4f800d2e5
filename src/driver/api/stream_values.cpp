// Writing words of memory, and waiting for them, in the order of a stream.

#include "driver/api/graph_arguments.h"
#include "driver/context.h"
#include "driver/graph/capture.h"
#include "driver/stream.h"

using namespace anywarp::driver;

namespace {

CUresult submit(CUstream handle, const CUstreamBatchMemOpParams* requests, unsigned count, unsigned flags,
                const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    const auto stream = usable_stream(handle);
    work::Values values = read_values(stream->context().handle(), requests, count, flags);
    if (capture::take(*stream, values)) return;
    for (Operation& operation : values.operations) stream->submit(std::move(operation));
  };
  return api_call(body, name);
}

// Waits and writes have the same members, and a narrow value is the low half of a wide one.
CUresult submit_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, uint64_t value,
                    unsigned flags, const char* name = __builtin_FUNCTION()) {
  const CUstreamBatchMemOpParams request = {
      .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
  return submit(stream, &request, 1, 0, name);
}

}  // namespace

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams* requests,
                               unsigned flags) {
  return submit(stream, requests, count, flags);
}

// Earlier versions that differ in nothing that we offer.
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return cuStreamWaitValue32_v2(stream, address, value, flags);
}
CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return cuStreamWaitValue64_v2(stream, address, value, flags);
}
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return cuStreamWriteValue32_v2(stream, address, value, flags);
}
CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return cuStreamWriteValue64_v2(stream, address, value, flags);
}
CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* requests,
                            unsigned flags) {
  return cuStreamBatchMemOp_v2(stream, count, requests, flags);
}
