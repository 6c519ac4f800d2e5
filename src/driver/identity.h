#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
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

}  // namespace anywarp::driver
