#include "driver/stream_values.h"

#include "driver/context.h"
#include "driver/executor.h"
#include "driver/result.h"
#include "driver/transfer.h"
#include "support/bits.h"
#include "support/spin.h"

namespace anywarp::driver {
namespace {

// A copy of the word onto itself, which has found and checked its place.
operation::Copy locate_word(Address address, unsigned bytes) {
  if (address % bytes != 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} is not aligned to {} bytes, the value's size.", address, bytes);
  return make_copy({address, true}, {address, true}, {bytes});
}

Operation write_value(Address address, uint64_t value, unsigned bytes, unsigned flags) {
  if (flags > CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER)
    refuse(CUDA_ERROR_INVALID_VALUE, "{:#x} are not flags of a write.", flags);
  operation::Copy copy = locate_word(address, bytes);
  const auto source = std::as_bytes(std::span(&value, 1));
  copy.snapshot = std::make_shared<const std::vector<std::byte>>(source.begin(), source.end());
  copy.slice.source = reinterpret_cast<Address>(copy.snapshot->data());
  copy.source = nullptr;
  return copy;
}

Operation wait_for_value(Address address, uint64_t value, unsigned bytes, unsigned flags) {
  if (flags > CU_STREAM_WAIT_VALUE_NOR) {
    refuse((flags & CU_STREAM_WAIT_VALUE_FLUSH) != 0 ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE,
           "{:#x} is not one of the four conditions. No device has remote writes to flush.", flags);
  }
  const uint64_t all = low_bits(8 * bytes);
  const auto is_met = [=](uint64_t word) {
    switch (flags) {
      case CU_STREAM_WAIT_VALUE_EQ: return word == (value & all);
      case CU_STREAM_WAIT_VALUE_AND: return (word & value) != 0;
      case CU_STREAM_WAIT_VALUE_NOR: return (~(word | value) & all) != 0;
      default: return ((word - value) & all) <= all / 2;
    }
  };
  return operation::Routine{[=, memory = locate_word(address, bytes).source](Executor& executor) {
    poll_until([&] { return !executor.may_go_on() || is_met(executor.read_word(*memory, address, bytes)); });
  }};
}

}  // namespace

std::vector<Operation> value_operations(std::span<const CUstreamBatchMemOpParams> requests) {
  std::vector<Operation> operations;
  for (const CUstreamBatchMemOpParams& request : requests) {
    const auto& wait = request.waitValue;
    const auto& write = request.writeValue;
    switch (request.operation) {
      case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        operations.push_back(wait_for_value(wait.address, wait.value, 4, wait.flags));
        break;
      case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        operations.push_back(wait_for_value(wait.address, wait.value64, 8, wait.flags));
        break;
      case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        operations.push_back(write_value(write.address, write.value, 4, write.flags));
        break;
      case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        operations.push_back(write_value(write.address, write.value64, 8, write.flags));
        break;
      case CU_STREAM_MEM_OP_BARRIER: break;  // Operations are complete before the next starts.
      case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
        refuse(CUDA_ERROR_NOT_SUPPORTED, "no device has remote writes to flush.");
      default:
        refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUstreamBatchMemOpType.",
               static_cast<int>(request.operation));
    }
  }
  return operations;
}

}  // namespace anywarp::driver
