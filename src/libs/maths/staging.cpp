#include "libs/maths/staging.h"

#include <mutex>

#include "libs/maths/kernels/number.h"
#include "libs/maths/openblas.h"

namespace anywarp::maths {
namespace {

// OpenBLAS has one number of threads for the whole process. It gets `threads` when lending starts or ends.
void count_lenders(int change, int threads) {
  static std::mutex mutex;
  static constinit int lenders = 0;
  prepare_openblas();
  const std::scoped_lock guard(mutex);
  const bool was_lent = lenders > 0;
  lenders += change;
  if (was_lent != (lenders > 0)) openblas_set_num_threads(threads);
}

}  // namespace

// A copy may be under way when an exception passes.
Staging::~Staging() {
  wait();
  if (has_lent_threads_) count_lenders(-1, 1);
}

void Staging::lend_threads() {
  count_lenders(1, static_cast<int>(host_.threads()));
  has_lent_threads_ = true;
}

void Staging::wait() const {
  if (!is_shared_) host_.finish();
}

void* Staging::start_opening(Use use, const void* data, size_t bytes, size_t runs, size_t pitch) {
  void* const original = const_cast<void*>(data);
  if (data == nullptr || bytes == 0 || runs == 0) return original;
  if (is_shared_) {
    // A bad pointer must fault here, where that is caught, and not on a thread of OpenBLAS's.
    for (const size_t end : {size_t{0}, (runs - 1) * pitch + bytes - 1})
      (void)+static_cast<const volatile char*>(data)[end];
    return original;
  }
  const Copy& copy = copies_.emplace_back(std::make_unique<char[]>((runs - 1) * pitch + bytes),
                                          use == Use::Read ? nullptr : original, bytes, runs, pitch);
  if (use != Use::Write) host_.copy(copy.memory.get(), pitch, data, pitch, bytes, runs);
  return copy.memory.get();
}

std::vector<void*> Staging::open_batch(Use use, const Matrix& matrix, Index batch) {
  const Index size = facts(matrix.type).bytes;
  const Index leading = std::max(matrix.rows, matrix.column_stride);
  std::vector<void*> opened(batch);
  char* const* list =
      matrix.is_indirect ? open(Use::Read, static_cast<char* const*>(matrix.data), batch) : nullptr;
  if (list == nullptr && matrix.data == nullptr) return opened;
  for (Index index = 0; index < batch; ++index) {
    const char* start = list != nullptr ? list[index] : static_cast<char*>(matrix.data);
    opened[index] = start_opening(use, start + (matrix.offset + index * matrix.batch_stride) * size,
                                  matrix.rows * size, matrix.columns, leading * size);
  }
  wait();
  return opened;
}

std::complex<double> Staging::value(const Scalar& scalar) {
  std::complex<double> value = {scalar.real, scalar.imaginary};
  if (scalar.pointer != nullptr) {
    const char* bytes = open(Use::Read, static_cast<const char*>(scalar.pointer), facts(scalar.type).bytes);
    value = read_value({bytes, scalar.type});
  }
  const auto [real, imaginary] = changed(Complex<double>{value.real(), value.imag()}, scalar.changes);
  return {real, imaginary};
}

void Staging::share(Index count, const std::function<void(Index)>& body) const {
  const auto run = [&](uint64_t begin, uint64_t end) {
    for (uint64_t index = begin; index < end; ++index) body(static_cast<Index>(index));
  };
  has_lent_threads_ ? run(0, count) : host_.share(count, run);
}

void Staging::close() {
  for (const Copy& copy : copies_) {
    if (copy.original != nullptr)
      host_.copy(copy.original, copy.pitch, copy.memory.get(), copy.pitch, copy.bytes, copy.runs);
  }
}

void on_host(Queue& queue, std::function<void(Staging&)> work) {
  queue.on_host([work = std::move(work), is_shared = queue.shares_host_memory()](driver::Host& host) {
    Staging staging(host, is_shared);
    work(staging);
    staging.close();
  });
}

}  // namespace anywarp::maths
