#include "libs/maths/staging.h"

#include "libs/maths/kernels/number.h"

namespace anywarp::maths {

// A copy may be under way when an exception passes.
Staging::~Staging() { wait(); }

void Staging::wait() const {
  if (!is_shared_) host_.finish();
}

void* Staging::start_opening(Use use, const void* data, size_t bytes, size_t runs, size_t pitch) {
  void* const original = const_cast<void*>(data);
  if (is_shared_ || data == nullptr || bytes == 0 || runs == 0) return original;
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
  host_.share(count, [&](uint64_t begin, uint64_t end) {
    for (uint64_t index = begin; index < end; ++index) body(static_cast<Index>(index));
  });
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
