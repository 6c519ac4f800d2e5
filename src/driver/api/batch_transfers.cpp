// Batches of copies. All are checked before any is queued.

#include "driver/api/batch.h"
#include "driver/array.h"
#include "driver/context.h"
#include "driver/stream.h"
#include "driver/stream_set.h"
#include "driver/transfer.h"

using namespace anywarp::driver;

namespace {

class Batch {
 public:
  // `failed` may be null. It names the copy that is refused, if one is.
  Batch(CUstream stream, size_t* failed) : failed_(failed) {
    store_if_wanted(failed_, SIZE_MAX);
    stream_ = usable_stream(stream);
    if (stream_->context().streams().is_legacy(*stream_))
      refuse(CUDA_ERROR_INVALID_VALUE, "the legacy stream cannot take a batch of copies. Create a stream.");
  }

  void add(size_t index, CUmemcpySrcAccessOrder order, const std::function<Box()>& read) {
    store_if_wanted(failed_, index);
    if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
      refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUmemcpySrcAccessOrder. Set one for each copy.",
             static_cast<int>(order));
    const auto [to, from, extent] = read();
    if (!extent.is_empty()) copies_.emplace_back(make_copy(to, from, extent), order);
    store_if_wanted(failed_, SIZE_MAX);
  }

  void submit() {
    for (auto& [copy, order] : copies_) {
      order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL ? submit_fleeting_copy(*stream_, std::move(copy))
                                                          : stream_->submit(std::move(copy));
    }
  }

 private:
  size_t* failed_;
  std::shared_ptr<Stream> stream_;
  std::vector<std::pair<operation::Copy, CUmemcpySrcAccessOrder>> copies_;
};

// Zero for a pointer, whose elements are those of the other side.
uint64_t element_bytes(const CUmemcpy3DOperand& operand) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER) return 0;
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
    return Array::from(operand.op.array.array)->shape.format.bytes();
  refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUmemcpy3DOperandType.", static_cast<int>(operand.type));
}

Box read_box(const CUDA_MEMCPY3D_BATCH_OP& copy) {
  const auto [smaller, larger] = std::minmax({element_bytes(copy.dst), element_bytes(copy.src)});
  if (smaller != 0 && smaller != larger)
    refuse(CUDA_ERROR_INVALID_VALUE, "the two arrays' elements differ in size.");
  const uint64_t element = std::max<uint64_t>(larger, 1);
  const Extent extent = {copy.extent.width * element, copy.extent.height, copy.extent.depth};
  const auto place = [&](const CUmemcpy3DOperand& operand) {
    if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
      const auto& [array, corner] = operand.op.array;
      return Array::from(array)->place({.x = corner.x * element, .y = corner.y, .z = corner.z}, extent);
    }
    const auto& [address, row_elements, slice_rows, hint] = operand.op.ptr;
    return Place{address, false, row_elements != 0 ? row_elements * element : extent.width,
                 slice_rows != 0 ? slice_rows : extent.height};
  };
  return {place(copy.dst), place(copy.src), extent};
}

}  // namespace

CUresult cuMemcpyBatchAsync(CUdeviceptr* destinations, CUdeviceptr* sources, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                            size_t* failed, CUstream stream) {
  return api_call([&] {
    Batch batch(stream, failed);
    for_each_in_batch(count, firsts, attribute_count, [&](size_t index, size_t group) {
      batch.add(index, required(attributes)[group].srcAccessOrder, [&] {
        return Box{{required(destinations)[index]}, {required(sources)[index]}, {required(sizes)[index]}};
      });
    });
    batch.submit();
  });
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, size_t* failed,
                              unsigned long long flags, CUstream stream) {
  return api_call([&] {
    Batch batch(stream, failed);
    require_flags(flags, 0);
    for (size_t index = 0; index < count; ++index)
      batch.add(index, required(copies)[index].srcAccessOrder, [&] { return read_box(copies[index]); });
    batch.submit();
  });
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr* destinations, CUdeviceptr* sources, size_t* sizes, size_t count,
                               CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                               CUstream stream) {
  return cuMemcpyBatchAsync(destinations, sources, sizes, count, attributes, firsts, attribute_count, nullptr,
                            stream);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, unsigned long long flags,
                                 CUstream stream) {
  return cuMemcpy3DBatchAsync(count, copies, nullptr, flags, stream);
}
