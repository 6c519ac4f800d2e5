// These take the place of MinGW's functions, on which std::condition_variable stands. Its own can deadlock.
// A condition is a count of its signals.

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>

#include "support/os/windows.h"

namespace {

int wait(pthread_cond_t* condition, pthread_mutex_t* mutex, DWORD milliseconds) {
  pthread_cond_t seen = std::atomic_ref(*condition).load();
  pthread_mutex_unlock(mutex);
  const bool was_woken = WaitOnAddress(condition, &seen, sizeof seen, milliseconds) != 0;
  pthread_mutex_lock(mutex);
  return was_woken ? 0 : ETIMEDOUT;
}

int signal(pthread_cond_t* condition, void (*wake)(void*)) {
  ++std::atomic_ref(*condition);
  wake(condition);
  return 0;
}

}  // namespace

int pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* /*attributes*/) {
  *condition = 0;
  return 0;
}

int pthread_cond_destroy(pthread_cond_t* /*condition*/) { return 0; }

int pthread_cond_signal(pthread_cond_t* condition) { return signal(condition, WakeByAddressSingle); }

int pthread_cond_broadcast(pthread_cond_t* condition) { return signal(condition, WakeByAddressAll); }

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait(condition, mutex, INFINITE);
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end) {
  using namespace std::chrono;
  const auto left = seconds(end->tv_sec) + nanoseconds(end->tv_nsec) - system_clock::now().time_since_epoch();
  return wait(condition, mutex, std::clamp<int64_t>(ceil<milliseconds>(left).count(), 0, INFINITE - 1));
}
