#pragma once

#include "driver/device.h"

namespace anywarp::driver {

class Stream;

// Frees what the program allocated at `address`, after any work that may use it.
void free_allocation(Address address, bool pinned);
// The same after the stream's work so far, without waiting. In a capture, it adds a node.
void free_in_stream(Address address, Stream& stream);

}  // namespace anywarp::driver
