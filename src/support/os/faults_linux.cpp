#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "support/os/faults.h"

namespace anywarp::os {
namespace {

constexpr std::array fault_signals = {SIGSEGV, SIGBUS};
// A thread inherits its name, which makes that the one mark that we can put on a driver's threads.
constexpr char quarantined_name[] = "anywarp-kernels";

struct Escape {
  sigjmp_buf place;
  volatile uint64_t address;
};

// The usual model may allocate on a thread's first use, which a signal handler must not do.
[[gnu::tls_model("initial-exec")]] thread_local constinit Escape* escape = nullptr;
constinit std::atomic<bool> has_stopped = false;
std::array<struct sigaction, fault_signals.size()> earlier_actions;

bool is_quarantined() {
  char name[sizeof quarantined_name] = {};
  return prctl(PR_GET_NAME, name) == 0 && std::strcmp(name, quarantined_name) == 0;
}

void pass_on(int number, siginfo_t* details, void* context) {
  const struct sigaction& earlier = earlier_actions[number == fault_signals[0] ? 0 : 1];
  const bool is_function = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  if (!is_function || (earlier.sa_flags & SA_RESETHAND) != 0) {
    // A fault happens again on return. A signal that was sent does not.
    sigaction(number, &earlier, nullptr);
    if (details->si_code <= 0) raise(number);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(number, details, context);
  } else {
    earlier.sa_handler(number);
  }
}

void handle(int number, siginfo_t* details, void* context) {
  const bool is_fault = details->si_code > 0;
  if (is_fault && escape != nullptr) {
    escape->address = reinterpret_cast<uint64_t>(details->si_addr);
    siglongjmp(escape->place, 1);
  }
  if (!is_fault || !is_quarantined()) return pass_on(number, details, context);
  has_stopped = true;
  while (true) pause();
}

void install_handler() {
  [[maybe_unused]] static const bool is_installed = [] {
    struct sigaction action = {};
    action.sa_sigaction = handle;
    // The jump restores no signal mask, since saving one would cost each launch a system call.
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    for (size_t index = 0; index < fault_signals.size(); ++index)
      sigaction(fault_signals[index], &action, &earlier_actions[index]);
    return true;
  }();
}

// A thread may have inherited a mask that blocks everything, and a blocked fault ends the process.
void prepare_this_thread() {
  thread_local constinit bool is_prepared = false;
  if (is_prepared) return;
  is_prepared = true;
  install_handler();
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : fault_signals) sigaddset(&signals, number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace

std::optional<uint64_t> catch_fault(void (*body)(const void*), const void* argument) {
  prepare_this_thread();
  Escape here;
  const struct Scope {
    ~Scope() { escape = outer; }
    Escape* outer = escape;
  } scope;
  if (sigsetjmp(here.place, 0) != 0) return uint64_t{here.address};
  escape = &here;
  body(argument);
  return std::nullopt;
}

Quarantine::Quarantine() {
  install_handler();
  prctl(PR_GET_NAME, own_name_);
  prctl(PR_SET_NAME, quarantined_name);
}

Quarantine::~Quarantine() { prctl(PR_SET_NAME, own_name_); }

bool Quarantine::has_stopped_a_thread() { return has_stopped; }

}  // namespace anywarp::os
