#pragma once

#include <memory>
#include <vector>

#include "driver/operation.h"

namespace anywarp::driver {

class Module;

// The queue in which one stream's kernels leave what they launch.
class ChildLaunches {
 public:
  // An empty queue for a kernel of that module.
  device::Address lend(const Module& module);
  // Once the kernel has finished: what it asked for, in an order that every stream and event allows.
  std::vector<Operation> collect(const Function& parent) const;

 private:
  std::shared_ptr<const Allocation> memory_;
  std::weak_ptr<const Module> module_;  // The one that the header was written for.
  uint32_t request_bytes_ = 0;
};

}  // namespace anywarp::driver
