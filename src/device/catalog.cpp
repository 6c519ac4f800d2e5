#include "device/catalog.h"

#include "device/interpreter/interpreter.h"
#include "device/memcheck/memcheck.h"
#include "device/selection.h"
#include "device/vulkan/vulkan.h"
#ifdef ANYWARP_HAS_CPU
#include "device/cpu/cpu.h"
#endif

namespace anywarp::device {
namespace {

#ifndef ANYWARP_HAS_CPU
Candidate cpu_candidate() {
  return {.id = "cpu", .name = "CPU", .unusable = "anywarp was built without it (-DANYWARP_CPU=OFF)."};
}
#endif

Sources this_machine() { return {vulkan_candidates, cpu_candidate, interpreter_candidate}; }

}  // namespace

std::vector<Candidate> list_devices() { return list_devices(this_machine()); }

std::vector<std::unique_ptr<Device>> open_devices(std::string_view selection) {
  if (selection != "memcheck") return open_devices(selection, this_machine());
  std::vector<std::unique_ptr<Device>> only;
  only.push_back(open_memcheck());
  return only;
}

}  // namespace anywarp::device
