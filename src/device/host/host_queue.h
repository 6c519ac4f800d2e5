#pragma once

#include <exception>
#include <shared_mutex>

#include "device/device.h"

namespace anywarp::device {

// Does each piece of work before the call returns. It launches HostExecutables only.
class HostQueue final : public Queue {
 public:
  void launch(const Launch& launch) override;
  void copy(const Copy& copy) override;
  void fill(const Fill& fill) override;
  void finish() override { throw_if_failed(); }

  // Every queue holds a share of this while it works.
  static std::shared_mutex& activity();

 private:
  void throw_if_failed() const;

  std::exception_ptr failure_;
};

}  // namespace anywarp::device
