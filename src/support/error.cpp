#include "support/error.h"

#include "support/demangle.h"

namespace anywarp {

void fail_at_address(std::string_view kernel, uint64_t address) {
  fail(ErrorKind::IllegalAddress, "kernel {} used an illegal address{}. Check its pointers and its indices.",
       demangle(kernel), address != 0 ? fmt::format(", {:#x}", address) : "");
}

void invariant_broken(const char* what, const char* file, int line) {
  throw std::logic_error(fmt::format("internal error at {}:{}: {}. Please report it.", file, line, what));
}

}  // namespace anywarp
