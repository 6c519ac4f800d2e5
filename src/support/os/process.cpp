#include "support/os/process.h"

#include <cxxabi.h>

#include <memory>

namespace anywarp::os {

extern "C" void* __dso_handle;

void at_thread_exit(std::function<void()> action) {
  using Action = std::function<void()>;
  abi::__cxa_thread_atexit([](void* kept) { (*std::unique_ptr<Action>(static_cast<Action*>(kept)))(); },
                           new Action(std::move(action)), &__dso_handle);
}

}  // namespace anywarp::os
