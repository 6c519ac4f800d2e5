// Parses any text as PTX, and lowers all that it defines.

#include "lower/lower.h"
#include "ptx/linked_module.h"
#include "tolerating.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data,
                                      size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace anywarp;
  tolerating([&] {
    const ptx::LinkedModule linked(std::string(data, size), "input");
    tolerating([&] { lower::lower_variables(linked); });
    for (const std::string& kernel : linked.kernel_names())
      tolerating([&] { lower::lower_kernel(linked, kernel); });
  });
  return 0;
}
