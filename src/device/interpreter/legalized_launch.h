#pragma once

#include <memory>

#include "ir/interpreter.h"
#include "target/spirv/interface.h"

namespace anywarp::device {

// One launch of what spirv::legalize gives, on the interpreter, as a single dispatch. Device addresses are
// host addresses, and a barrier that any thread misses is an error.
class LegalizedLaunch {
 public:
  // The function must outlive this. `window` gives the start and the distance; the rest of it is ignored.
  LegalizedLaunch(const ir::Function& function, const spirv::Interface& layout, ir::Interpretation launch,
                  spirv::LaunchHeader window = {});

  // As ir::interpret, and also throws the faults that the kernel reports. Several threads may call it.
  void run(uint64_t begin, uint64_t end) const;

 private:
  struct alignas(32) Line {
    std::byte bytes[32];
  };
  struct Written {
    spirv::Status status;
    spirv::Counters counters;
    std::atomic<bool> has_failed;
  };

  const ir::Function& function_;
  ir::Interpretation launch_;
  std::unique_ptr<Written> written_ = std::make_unique<Written>();
  std::vector<Line> arguments_;
  std::vector<Line> spill_area_;
  std::vector<uint32_t> push_constants_;
};

}  // namespace anywarp::device
