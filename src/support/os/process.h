#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace anywarp::os {

uint32_t process_id();
// Whether this is the thread that runs `main`. Windows does not say, and there it is false.
bool is_main_thread();
uint64_t thread_handle();  // pthread_self() on Linux, the thread's id on Windows.

// Has `action` called as the process exits, while its other threads still run, and keeps this library loaded.
// It serves one action.
void at_exit(void (*action)());
// Whether the exit has reached the point where Windows ends all other threads, with whatever locks they hold.
bool are_other_threads_ended();

// Has `action` called when this thread ends; on Windows by another thread, so it holds what it needs. It
// takes the place of a thread_local's destructor, which MinGW runs after freeing the variable.
void at_thread_exit(std::function<void()> action);

// Has `action` called in the child of every later fork.
void after_fork(void (*action)());
// What `make` returns. Where programs fork, it runs in a child process, so that it leaves no threads or open
// devices in this one. Throws Error(System) if the child fails.
std::string without_trace(const std::function<std::string()>& make);

// How many processors this process may keep busy, given its affinity and its control group's quota.
unsigned usable_processor_count();
std::string processor_name();
// Such as "Linux 6.1.0".
std::string system_name();

// The path of the executable or library in whose image `address` lies; empty if there is none.
std::string module_path(const void* address);
// The same for the one that this code is linked into.
std::string own_module_path();
// The same for the program.
std::string program_path();
// The linker's digest of our own module, as raw bytes; empty if it has none.
std::string own_build_id();

}  // namespace anywarp::os
