#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>

namespace anywarp::driver {

// What stays the same of a device whichever others CUDA_VISIBLE_DEVICES hides. It is plain data.
struct Identity {
  std::array<char, 256> name;
  std::array<uint8_t, 16> uuid;
  int pci_bus;  // Made up, since programs tell devices apart by it.
  int compute_capability;
  uint64_t memory_bytes;
  uint64_t used_bytes;

  // As NVML and CUDA_VISIBLE_DEVICES spell it.
  std::string uuid_text() const {
    std::string text = "GPU";
    for (size_t index = 0; index < uuid.size(); ++index) {
      const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
      text += fmt::format("{}{:02x}", starts_group ? "-" : "", uuid[index]);
    }
    return text;
  }
};

// The bus of an address such as 0000:01:00.0 or 01:00.0. Zero, which no device has, if the address is not of
// the kind that we make up; nothing if it is malformed.
inline std::optional<int> pci_bus_at(const char* address) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned slot = 0;
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): a number out of range names no device.
  const bool is_read = std::ranges::count(std::string_view(address), ':') == 2
                           ? std::sscanf(address, "%x:%x:%x", &domain, &bus, &slot) == 3
                           : std::sscanf(address, "%x:%x", &bus, &slot) == 2;
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  if (!is_read) return std::nullopt;
  return domain == 0 && slot == 0 ? static_cast<int>(bus) : 0;
}

}  // namespace anywarp::driver
