#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/dim3.h"

// What compiled code and the host that launches it agree on. docs/vulkan.md explains the pointer scheme.
namespace anywarp::spirv {

// How a kernel turns CUDA pointers into device addresses. The host picks one for each launch.
enum class Addressing : uint8_t {
  Window,  // No pointer is tested. For the interpreter, whose window is all of memory.
  Traced,  // Those computed from the arguments alone lie in the window; the kernel tests the rest.
  Tested,  // The kernel tests all.
};

// What a launch may call for that the kernel does not show.
struct Variant {
  Addressing addressing = Addressing::Window;
  bool spills = false;  // Whether its shared memory exceeds the device's.
  // Bit n makes a Traced kernel test the addresses that depend on the argument at offset 8 * n.
  uint64_t suspects = 0;

  auto operator<=>(const Variant&) const = default;
};

// The window is a range of host addresses that stand for device addresses at a constant distance. A guard
// on each side holds nothing, so a short step from inside the window reaches no other kind of memory.
inline constexpr uint64_t window_bytes = uint64_t{1} << 38;
inline constexpr uint64_t window_guard_bytes = uint64_t{1} << 37;

// Whether a 64-bit word can only be a count or an offset, not a pointer nor the distance between two kinds.
constexpr bool is_small_number(uint64_t word) { return word + (uint64_t{1} << 32) < uint64_t{1} << 33; }

// The page table has two levels. An entry is the device address of a table or of a page, or 0.
// The upper table has one more entry, always 0, which stands for every address beyond it.
inline constexpr unsigned page_bits = 12;
inline constexpr uint64_t page_bytes = uint64_t{1} << page_bits;
inline constexpr unsigned table_bits = 18;

// In device memory, and zero when a dispatch starts.
struct Counters {
  uint32_t tickets = 0;
  uint32_t lock = 0;
};

inline constexpr unsigned tick_fraction_bits = 4;

// Follows the kernel's own arguments, at the next multiple of 8 bytes.
struct LaunchHeader {
  uint64_t window_start = 0;
  uint64_t window_distance = 0;  // A device address minus its pointer.
  uint64_t page_table = 0;       // This and the next four are device addresses.
  uint64_t status = 0;
  uint64_t argument_buffer = 0;  // A copy of the kernel's own arguments, aligned to 32 bytes.
  uint64_t counters = 0;
  uint64_t spill_area = 0;  // `spill_pitch` bytes for each block of the dispatch.
  uint32_t spill_pitch = 0;
  uint32_t tick_period =
      1 << tick_fraction_bits;  // Of the device's clock, in nanoseconds and their fraction.
  Dim3 grid;
  Dim3 first_block{0, 0, 0};  // A dispatch may be a part of the grid, of consecutive blocks.
};

// A trap adds its ir::TrapCause to the last.
enum class Fault : uint32_t { None, IllegalAddress, Trap };

// Throws the Error that a fault stands for, if any. `culprit` is the subject of its sentence.
void check_fault(Fault fault, std::string_view culprit);

// Where kernels report to the host.
struct Status {
  Fault fault = Fault::None;
  alignas(32) std::byte sink[32] = {};  // Takes the accesses to illegal addresses.
};

// Specialisation constant n, below this count, is the size of shared memory in units of 2^n bytes.
inline constexpr uint32_t shared_size_constants = 5;

struct Interface {
  uint32_t header_offset = 0;
  uint32_t shared_bytes = 0;           // Static, with what our passes add.
  std::vector<uint32_t> pushed_words;  // For each word of the push constants, its offset in the arguments.
  bool needs_argument_buffer = false;
  // The 8-byte arguments that addresses are computed from. Unless one is in the window or a small number,
  // the launch must test those addresses.
  std::vector<uint32_t> traced_words;
  // Those of them that can only be pointers, so that a small number is a mistake. Sorted.
  std::vector<uint32_t> pointer_words;
  bool flushes32 = false;  // Whether the kernel runs with f32 denormals flushed.
  bool uses_counters = false;
  uint32_t subgroup_size = 0;  // If not 0, the kernel needs full subgroups of this size.
  uint32_t spill_start = 0;    // If not 0, shared memory from this offset on lies in the spill area.

  // From here on the parameters hold the arguments again, each 8-byte word with the window's distance added.
  uint32_t translated_offset() const { return header_offset + sizeof(LaunchHeader); }
  uint32_t spill_pitch(uint32_t dynamic_shared_bytes) const;
};

// For the kernel cache. The second takes what the first gave from the front of `bytes`.
std::string serialize(const Interface& kernel);
Interface deserialize(std::string_view& bytes);

// The push constants of a launch: the parameter space of the legalised function.
void gather_push_constants(const Interface& kernel, std::span<const std::byte> arguments,
                           const LaunchHeader& header, std::vector<uint32_t>& words);

}  // namespace anywarp::spirv
