#include "ir/interpreter_memory.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "ir/evaluate.h"
#include "ir/text_syntax.h"
#include "support/bits.h"
#include "support/error.h"

namespace anywarp::ir::interpreter {
namespace {

// No process has memory outside this range, so a null or garbage pointer is an Error and not a crash.
constexpr uint64_t lowest_host_address = 0x10000;
constexpr uint64_t host_address_limit = uint64_t{1} << 48;

uint32_t words(uint32_t bytes) { return divide_up<uint64_t>(bytes, sizeof(uint64_t)); }

bool is_aligned(const std::byte* place, Type type) {
  return reinterpret_cast<uintptr_t>(place) % type.bytes() == 0;
}

template <typename Word>
std::atomic_ref<Word> as_atomic(std::byte* place) {
  return std::atomic_ref(*reinterpret_cast<Word*>(place));
}

template <typename Access>
uint64_t with_atomic(std::byte* place, Type type, Access access) {
  switch (type.bytes()) {
    case 1: return access(as_atomic<uint8_t>(place));
    case 2: return access(as_atomic<uint16_t>(place));
    case 4: return access(as_atomic<uint32_t>(place));
    default: return access(as_atomic<uint64_t>(place));
  }
}

}  // namespace

Memory::Memory(const Function& function, const Interpretation& launch)
    : inspector_(launch.inspector),
      shared_bytes_(function.shared_bytes + launch.dynamic_shared_bytes),
      local_bytes_(function.local_bytes),
      parameter_bytes_(launch.arguments.size()),
      local_words_(words(local_bytes_)),
      shared_(words(shared_bytes_)),
      local_(local_words_ * function.block.volume()),
      parameters_(words(parameter_bytes_)) {
  std::ranges::copy(launch.arguments, std::as_writable_bytes(std::span(parameters_)).begin());
}

void Memory::scramble(std::mt19937_64& random) {
  std::ranges::generate(shared_, std::ref(random));
  std::ranges::generate(local_, std::ref(random));
}

std::byte* Memory::locate(const Instruction& access, Space space, uint64_t address, uint32_t bytes,
                          uint32_t thread) {
  const bool is_write = access.op != Op::Load && access.op != Op::LoadLanes;
  if (space == Space::Generic) {
    for (const Space window : {Space::Shared, Space::Local, Space::Parameter}) {
      const uint64_t offset = address - generic_base(window);
      if (offset <= UINT32_MAX) return locate(access, window, offset, bytes, thread);
    }
    space = Space::Global;
  }
  const auto reject = [&](ErrorKind kind, std::string_view problem) {
    fail(kind, "{} {} bytes at {} address {:#x}, which is {}", is_write ? "writes" : "reads", bytes,
         syntax::spaces[static_cast<size_t>(space)], address, problem);
  };
  const auto within = [&](uint64_t* base, uint32_t size) {
    if (address + bytes > size) reject(ErrorKind::IllegalAddress, fmt::format("outside its {} bytes", size));
    return reinterpret_cast<std::byte*>(base) + address;
  };
  if (space == Space::Global && (address < lowest_host_address || address >= host_address_limit))
    reject(ErrorKind::IllegalAddress, "not a pointer");
  if (!access.attributes.unaligned && (address & (bytes - 1)) != 0)
    reject(ErrorKind::MisalignedAddress, "misaligned");
  if (space == Space::Global && inspector_ != nullptr) {
    if (const std::string problem = inspector_->problem_with(address, bytes); !problem.empty())
      reject(ErrorKind::IllegalAddress, problem);
  }
  if (space == Space::Global) return reinterpret_cast<std::byte*>(address);
  if (space == Space::Shared) return within(shared_.data(), shared_bytes_);
  if (space == Space::Local) return within(local_.data() + size_t{thread} * local_words_, local_bytes_);
  if (is_write) reject(ErrorKind::IllegalAddress, "read-only");
  return within(parameters_.data(), parameter_bytes_);
}

uint64_t read_value(std::byte* place, Type type, Order order) {
  if (uint64_t bits = 0; !is_aligned(place, type)) {
    std::memcpy(&bits, place, type.bytes());
    return bits;
  }
  return with_atomic(place, type, [&](auto word) {
    return order == Order::Plain ? word.load(std::memory_order_relaxed) : word.load();
  });
}

void write_value(std::byte* place, Type type, Order order, uint64_t bits) {
  if (!is_aligned(place, type)) {
    std::memcpy(place, &bits, type.bytes());
    return;
  }
  with_atomic(place, type, [&](auto word) {
    order == Order::Plain ? word.store(bits, std::memory_order_relaxed) : word.store(bits);
    return bits;
  });
}

uint64_t update_value(std::byte* place, Type type, Attributes attributes, uint64_t operand,
                      uint64_t desired) {
  return with_atomic(place, type, [&](auto word) {
    auto old = word.load();
    while (!word.compare_exchange_weak(old, evaluate_atomic(attributes, type, old, operand, desired))) {
    }
    return old;
  });
}

}  // namespace anywarp::ir::interpreter
