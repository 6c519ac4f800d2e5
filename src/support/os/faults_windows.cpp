#include <windows.h>

#include "support/os/faults.h"

namespace anywarp::os {
namespace {

// Compiled kernels have no unwinding data, so the handler resumes a saved context instead.
struct Escape {
  CONTEXT place;
  volatile bool has_faulted = false;
  volatile uint64_t address = 0;
};

thread_local constinit Escape* escape = nullptr;

LONG CALLBACK handle(EXCEPTION_POINTERS* exception) {
  if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION || escape == nullptr)
    return EXCEPTION_CONTINUE_SEARCH;
  escape->has_faulted = true;
  escape->address = exception->ExceptionRecord->ExceptionInformation[1];
  *exception->ContextRecord = escape->place;
  return EXCEPTION_CONTINUE_EXECUTION;
}

}  // namespace

std::optional<uint64_t> catch_fault(void (*body)(const void*), const void* argument) {
  [[maybe_unused]] static void* const handler = AddVectoredExceptionHandler(1, handle);
  Escape here;
  const struct Scope {
    ~Scope() { escape = nullptr; }
  } scope;
  escape = &here;
  RtlCaptureContext(&here.place);
  if (here.has_faulted) return uint64_t{here.address};
  body(argument);
  return std::nullopt;
}

// A thread inherits nothing here by which to know it.
Quarantine::Quarantine() = default;
Quarantine::~Quarantine() { static_cast<void>(own_name_); }
bool Quarantine::has_stopped_a_thread() { return false; }

}  // namespace anywarp::os
