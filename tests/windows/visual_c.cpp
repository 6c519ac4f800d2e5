// What NVIDIA's static library expects of Visual C++'s, which guards the stack with it.

#include <cstdint>

extern "C" {

uint64_t __security_cookie = 0x2b992ddfa232;
void __security_check_cookie(uint64_t /*cookie*/) {}
int __GSHandlerCheck() { return 1; }  // The search for a handler goes on.
}
