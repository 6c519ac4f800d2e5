#include <cstdint>

#include "libs/compilers/options.h"
#include "libs/compilers/wrapper.h"

namespace anywarp::compilers {
namespace {

constexpr int internal_error = 6;  // A value of nvJitLinkResult.

int create(const char* name, void** handle, uint32_t count, const char** options) {
  auto* const function = wrapped<Create>(name);
  return function != nullptr ? create_keeping_ptx(function, handle, count, options) : internal_error;
}

}  // namespace
}  // namespace anywarp::compilers

#define CREATE(name)                                                                                        \
  extern "C" [[gnu::visibility("default")]] int name(void** handle, uint32_t count, const char** options) { \
    return anywarp::compilers::create(#name, handle, count, options);                                       \
  }

// The header of each release calls a name of its own.
#define CREATE_OF_RELEASE(major, minor) CREATE(__nvJitLinkCreate_##major##_##minor)
#define CREATE_OF(major, minor) CREATE_OF_RELEASE(major, minor)

CREATE(nvJitLinkCreate)
CREATE_OF(ANYWARP_MAJOR, 0)
CREATE_OF(ANYWARP_MAJOR, 1)
CREATE_OF(ANYWARP_MAJOR, 2)
CREATE_OF(ANYWARP_MAJOR, 3)
CREATE_OF(ANYWARP_MAJOR, 4)
CREATE_OF(ANYWARP_MAJOR, 5)
CREATE_OF(ANYWARP_MAJOR, 6)
CREATE_OF(ANYWARP_MAJOR, 7)
CREATE_OF(ANYWARP_MAJOR, 8)
CREATE_OF(ANYWARP_MAJOR, 9)
