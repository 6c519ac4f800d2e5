#pragma once

#include "device/device.h"

namespace anywarp::device {

// The interpreter, on the IR that all devices share, with every access checked.
std::unique_ptr<Device> open_memcheck();

}  // namespace anywarp::device
