// Reads any bytes as a file that may hold device code.

#include "container/image.h"
#include "container/linkage.h"
#include "tolerating.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data,
                                      size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace anywarp;
  tolerating([&] { container::linkage_of({data, size}, "input"); });
  tolerating([&] {
    for (const container::Image& image : container::Image::all_in_file({data, size}, "input")) {
      tolerating([&] { image.ptx_objects(86); });
      tolerating([&] { image.has_machine_code(); });
    }
  });
  return 0;
}
