#pragma once

#include <string>
#include <string_view>

#include "driver/cuda_api.h"

// The latest error messages, for cuLogsDumpToMemory and its kin. Thread-safe.
namespace anywarp::driver::journal {

void add(std::string_view message);

// How many messages there have been.
unsigned end();
// The newest of those from `position` on that fit in so many bytes, a line each. Moves `position` past them.
// Throws if none fits.
std::string read(unsigned& position, size_t most_bytes);

CUlogsCallbackHandle subscribe(CUlogsCallback callback, void* data);
void unsubscribe(CUlogsCallbackHandle handle);

}  // namespace anywarp::driver::journal
