#pragma once

#include "driver/memory.h"

namespace anywarp::driver {

// Stores one attribute of a pointer. For memory that is not ours, `allocation` is null and the value is zero.
void read_pointer_attribute(const Allocation* allocation, Address address, CUpointer_attribute attribute,
                            void* value);

}  // namespace anywarp::driver
