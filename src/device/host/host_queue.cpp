#include "device/host/host_queue.h"

#include <algorithm>
#include <cstring>

#include "device/host/host_device.h"
#include "device/host/stream_bytes.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/os/faults.h"
#include "support/settings.h"
#include "support/thread_pool.h"

namespace anywarp::device {
namespace {

// Less than this is moved sooner than another thread wakes.
constexpr uint64_t least_share_bytes = uint64_t{512} << 10;
// A copy of this much would not stay in the caches anyway.
constexpr uint64_t least_streamed_bytes = uint64_t{32} << 20;

std::byte* to_pointer(Address address) { return reinterpret_cast<std::byte*>(address); }

// Calls visit(row, offset, bytes) on runs that cover the rows. A thread gets one long share, because memset
// bypasses the cache only for long runs. Shares start at multiples of 64, and so split no pattern.
template <typename Visit>
void for_each_run(uint64_t rows, uint64_t row_bytes, bool is_contiguous, bool may_split, const Visit& visit) {
  const uint64_t total = rows * row_bytes;
  if (is_contiguous) row_bytes = total;
  const auto visit_range = [&](uint64_t begin, uint64_t end) {
    while (begin < end) {
      const uint64_t offset = begin % row_bytes;
      const uint64_t bytes = std::min(row_bytes - offset, end - begin);
      if (const auto address = os::catch_fault([&] { visit(begin / row_bytes, offset, bytes); })) {
        fail(ErrorKind::IllegalAddress,
             "a copy or a fill reached {:#x}, which it may not use. Check its pointers and sizes.", *address);
      }
      begin += bytes;
    }
  };
  const uint64_t shares = may_split ? std::min<uint64_t>(total / least_share_bytes, thread_count()) : 1;
  if (shares <= 1) return visit_range(0, total);
  const auto share_bytes = align_up<uint64_t>(divide_up(total, shares), 64);
  parallel_for(shares, [&](uint64_t begin, uint64_t end) {
    visit_range(begin * share_bytes, std::min(end * share_bytes, total));
  });
}

void fill_run(std::byte* destination, uint64_t bytes, uint32_t word) {
  if (word == (word & 0xff) * 0x01010101U) {
    std::memset(destination, static_cast<uint8_t>(word), bytes);
    return;
  }
  std::array<uint32_t, 16> line{};
  line.fill(word);
  for (; bytes >= sizeof line; bytes -= sizeof line, destination += sizeof line)
    std::memcpy(destination, line.data(), sizeof line);
  std::memcpy(destination, line.data(), bytes);
}

}  // namespace

std::shared_mutex& HostQueue::activity() {
  static auto* const instance = [] {
    auto* const mutex = new std::shared_mutex;
    // MinGW's fails if two threads race to be the first to lock it.
    const std::scoped_lock first(*mutex);
    return mutex;
  }();
  return *instance;
}

void HostQueue::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

void HostQueue::launch(const Launch& launch) {
  throw_if_failed();
  const std::shared_lock working(activity());
  try {
    static_cast<const HostExecutable*>(launch.executable)->run(launch);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void HostQueue::copy(const Copy& copy) {
  throw_if_failed();
  const std::shared_lock working(activity());
  const bool is_contiguous = copy.destination_pitch == copy.row_bytes && copy.source_pitch == copy.row_bytes;
  // CUDA leaves overlap undefined, but programs that shift an array get away with it there.
  const uint64_t distance = std::max(copy.destination, copy.source) - std::min(copy.destination, copy.source);
  const bool may_split = distance >= copy.rows * copy.row_bytes;
  const bool streams = (is_contiguous || copy.rows == 1) && may_split &&
                       copy.rows * copy.row_bytes >= least_streamed_bytes &&
                       !settings().has_debug("no-streaming-copies");
  for_each_run(copy.rows, copy.row_bytes, is_contiguous, may_split,
               [&](uint64_t row, uint64_t offset, uint64_t bytes) {
                 std::byte* const to = to_pointer(copy.destination + row * copy.destination_pitch + offset);
                 const std::byte* const from = to_pointer(copy.source + row * copy.source_pitch + offset);
                 if (streams) return stream_bytes(to, from, bytes);
                 std::memmove(to, from, bytes);
               });
}

void HostQueue::fill(const Fill& fill) {
  throw_if_failed();
  const std::shared_lock working(activity());
  const uint64_t pattern_mask = low_bits(8 * fill.pattern_bytes);
  const uint32_t word = (fill.pattern & pattern_mask) * (UINT32_MAX / pattern_mask);
  for_each_run(fill.rows, fill.row_bytes, fill.pitch == fill.row_bytes, true,
               [&](uint64_t row, uint64_t offset, uint64_t bytes) {
                 fill_run(to_pointer(fill.destination + row * fill.pitch + offset), bytes, word);
               });
}

}  // namespace anywarp::device
