#pragma once

#include <sys/syscall.h>

namespace anywarp::cli {

// syscall(2) without libc. A failure is a negative errno.
inline long system_call(long number, auto first, auto second, auto third, long fourth = 0) {
  const auto word = [](auto value) { return (long)value; };  // Of an integer or a pointer.
#if defined(__x86_64__)
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(word(first)), "S"(word(second)), "d"(word(third)), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  const long words[] = {word(first), word(second), word(third)};
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = words[0];
  register long x1 asm("x1") = words[1];
  register long x2 asm("x2") = words[2];
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
#error "This processor's way of calling Linux is missing."
#endif
}

}  // namespace anywarp::cli
