#pragma once

#include <cstdint>
#include <string>

// The memory that kernels may use, byte for byte. It is kept only for the device "memcheck".

namespace anywarp::device {

// A range is in the ledger while this lives, and is remembered as freed for some time after.
class LedgerEntry {
 public:
  LedgerEntry(uint64_t address, uint64_t bytes);
  LedgerEntry(const LedgerEntry&) = delete;
  LedgerEntry& operator=(const LedgerEntry&) = delete;
  ~LedgerEntry();

 private:
  uint64_t address_;
  uint64_t bytes_;
};

// Empty if the access is within one range. Otherwise it goes on from "which is".
std::string problem_with_access(uint64_t address, uint32_t bytes);

}  // namespace anywarp::device
