#include "device/memcheck/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "support/settings.h"

namespace anywarp::device {
namespace {

constexpr size_t most_remembered = 100'000;
// A pool hands memory out again while a stream still holds its last owner, so a few ranges may overlap.
constexpr int most_overlaps = 64;
constexpr uint64_t farthest_neighbour = 1 << 20;

struct Range {
  uint64_t start = 0;
  uint64_t bytes = 0;

  bool holds(uint64_t address, uint64_t size) const {
    return address - start < bytes && size <= bytes - (address - start);
  }
  auto operator<=>(const Range&) const = default;
};

struct Ledger {
  std::mutex mutex;
  std::multiset<Range> live;
  std::deque<Range> freed;  // The newest first.
  std::atomic<uint64_t> frees = 0;
};

Ledger& ledger() {
  static auto* const instance = new Ledger;  // Memory is freed after static destructors have run.
  return *instance;
}

std::string describe(uint64_t address, uint32_t bytes) {
  const auto& [mutex, live, freed, frees] = ledger();
  const auto name = [](const Range& range) {
    return fmt::format("{} bytes at {:#x}", range.bytes, range.start);
  };
  const auto above = live.upper_bound({address, UINT64_MAX});
  const Range below = above != live.begin() ? *std::prev(above) : Range{};
  if (below.holds(address, 1)) return fmt::format("across the end of an allocation of {}", name(below));
  if (const auto old =
          std::ranges::find_if(freed, [&](const Range& each) { return each.holds(address, bytes); });
      old != freed.end())
    return fmt::format("in an allocation of {} that has been freed", name(*old));
  const uint64_t after = below.bytes != 0 ? address - below.start - below.bytes : UINT64_MAX;
  const uint64_t before = above != live.end() ? above->start - address : UINT64_MAX;
  if (std::min(after, before) > farthest_neighbour)
    return "in no memory that CUDA has allocated or registered";
  return after <= before ? fmt::format("{} bytes after an allocation of {}", after, name(below))
                         : fmt::format("{} bytes before an allocation of {}", before, name(*above));
}

}  // namespace

LedgerEntry::LedgerEntry(uint64_t address, uint64_t bytes) : address_(address), bytes_(bytes) {
  if (!settings().checks_memory()) return;
  const std::scoped_lock guard(ledger().mutex);
  ledger().live.insert({address, bytes});
}

LedgerEntry::~LedgerEntry() {
  if (!settings().checks_memory()) return;
  auto& [mutex, live, freed, frees] = ledger();
  const std::scoped_lock guard(mutex);
  freed.push_front(live.extract({address_, bytes_}).value());
  if (freed.size() > most_remembered) freed.pop_back();
  ++frees;
}

std::string problem_with_access(uint64_t address, uint32_t bytes) {
  // A kernel keeps coming back to a few ranges, which hold until something is freed.
  thread_local struct {
    uint64_t frees = 0;
    std::array<Range, 8> ranges;
    unsigned next = 0;
  } recent;
  auto& [mutex, live, freed, frees] = ledger();
  if (recent.frees != frees) recent = {frees};
  if (std::ranges::any_of(recent.ranges, [&](const Range& each) { return each.holds(address, bytes); }))
    return {};
  const std::scoped_lock guard(mutex);
  auto range = live.upper_bound({address, UINT64_MAX});
  for (int tried = 0; tried < most_overlaps && range != live.begin(); ++tried) {
    if (!(--range)->holds(address, bytes)) continue;
    recent.ranges[recent.next++ % recent.ranges.size()] = *range;
    return {};
  }
  return describe(address, bytes);
}

}  // namespace anywarp::device
