// Takes the place of NVIDIA's file of this name, which clashes with MinGW's <math.h>, when clang builds the tests.
#pragma once

// Clang's own header calls these on the host, from functions that nothing uses.
float rsqrtf(float), rcbrtf(float), sinpif(float), cospif(float), erfcinvf(float), normcdfinvf(float),
    normcdff(float), erfcxf(float);
void sincospif(float, float*, float*);

template <typename A, typename B>
__attribute__((device)) auto min(A a, B b) {
  return a < b ? a : b;
}

template <typename A, typename B>
__attribute__((device)) auto max(A a, B b) {
  return a < b ? b : a;
}

// MinGW's assert calls this.
extern "C" __attribute__((device)) void __assertfail(const void*, const void*, unsigned, const void*, size_t);
__attribute__((device)) inline void _assert(const char* text, const char* file, unsigned line,
 const char* function = __builtin_FUNCTION()) {
  __assertfail(text, file, line, function, 1);
}

// The C++ library for CUDA expects it.
extern "C" int timespec_get(struct timespec*, int);
