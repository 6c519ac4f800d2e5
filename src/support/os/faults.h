#pragma once

#include <cstdint>
#include <optional>

// Turns a kernel's access to an address without memory into an error. Any other fault goes to the handler
// that the program had when one of these was first called.

namespace anywarp::os {

// Calls body(argument), and abandons it, with no destructor run, if it faults. Returns the address then,
// which is 0 if the processor does not tell.
std::optional<uint64_t> catch_fault(void (*body)(const void*), const void* argument);

template <typename Body>
std::optional<uint64_t> catch_fault(const Body& body) {
  return catch_fault([](const void* erased) { (*static_cast<const Body*>(erased))(); }, &body);
}

// The threads that this one starts while a Quarantine lives are stopped for good when they fault. It is for a
// software driver, which then hangs as a GPU would.
class Quarantine {
 public:
  Quarantine();
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;
  ~Quarantine();

  static bool has_stopped_a_thread();

 private:
  char own_name_[16] = {};
};

}  // namespace anywarp::os
