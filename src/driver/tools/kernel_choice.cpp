#include "driver/tools/kernel_choice.h"

#include <algorithm>
#include <array>

#include "support/demangle.h"

namespace anywarp::tools {
namespace {

// "blur<3>" for "blur<3>(float*)", given "()"; then "blur", given "<>".
std::string_view without_suffix(std::string_view name, std::string_view brackets) {
  if (!name.ends_with(brackets[1])) return name;
  int depth = 0;
  for (size_t index = name.size(); index-- > 0;) {
    depth += name[index] == brackets[1] ? 1 : name[index] == brackets[0] ? -1 : 0;
    if (depth == 0) return name.substr(0, index);
  }
  return name;
}

}  // namespace

bool is_called(std::string_view mangled, std::string_view wanted) {
  if (wanted.empty() || mangled == wanted) return true;
  const std::string signature = demangle(mangled);
  const std::string_view instance = without_suffix(signature, "()");
  return std::ranges::any_of(
      std::array{std::string_view(signature), instance, without_suffix(instance, "<>")},
      [&](std::string_view name) {
        if (!name.ends_with(wanted)) return false;
        name.remove_suffix(wanted.size());
        return name.empty() || name == "void " || name.ends_with("::");
      });
}

bool suits(const lower::KernelLayout& layout, Dim3 block) {
  if (layout.required_block) return block == *layout.required_block;
  // Each is tested apart, so that the product cannot wrap.
  return std::max(block.x, block.y) <= layout.max_threads && block.z <= deepest_block &&
         block.volume() - 1 < layout.max_threads;
}

}  // namespace anywarp::tools
