#pragma once

#include <cuda_runtime_api.h>

// Code that the host and the device both run, so that the host's compiler gives the reference.
namespace cuda_test {

#define BOTH __host__ __device__
#ifdef __CUDACC__
#define APART static BOTH __noinline__
#else
#define APART inline
#endif

BOTH inline unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Too long to inline at each of its calls.
APART unsigned scramble(unsigned value) {
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (unsigned round = 0; round < 400; ++round) value = (value ^ value >> 13) * 2654435761U + round;
  return value;
}

BOTH inline unsigned scramble_often(unsigned id) {
  unsigned value = id;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (unsigned bit = 0; bit < 12; ++bit) value += (id * 77 >> bit & 1) != 0 ? scramble(value + bit) : bit;
  return value;
}

struct Mixed {
  double real;
  short narrow;
  bool truth;
};

// Two functions that call each other, with values of every width and a local array alive across the calls.
APART Mixed climb(Mixed from, unsigned depth, const unsigned* above);

APART Mixed descend(Mixed from, unsigned depth, const unsigned* above) {
  alignas(32) unsigned here[4];
  for (unsigned i = 0; i < 4; ++i) here[i] = above[(i + depth) % 4] * 3 + i;
  if (depth == 0) return {from.real + here[from.narrow & 3], from.narrow, !from.truth};
  const Mixed below = climb(from, depth - 1, here);
  const unsigned misalignment = reinterpret_cast<size_t>(here) % 32;
  return {below.real + from.real + here[depth % 4] + misalignment,
          static_cast<short>(below.narrow ^ from.narrow), below.truth != from.truth};
}

APART Mixed climb(Mixed from, unsigned depth, const unsigned* above) {
  const Mixed below =
      descend({from.real + 0.5, static_cast<short>(from.narrow + 7), depth % 3 == 0}, depth, above);
  return from.truth ? below : Mixed{-below.real, below.narrow, below.truth};
}

BOTH inline unsigned mutual(unsigned seed) {
  const unsigned start[4] = {seed, 1, 2, 3};
  const Mixed end = climb({1.0, static_cast<short>(seed), seed % 2 == 0}, seed % 5, start);
  return 5U * static_cast<int>(2 * end.real) + 2 * end.narrow + (end.truth ? 1 : 0);
}

struct Term {
  BOTH virtual ~Term() {
  }  // NOLINT(modernize-use-equals-default): nvcc warns of a defaulted one's attributes.
  BOTH virtual unsigned value(unsigned x) const = 0;
};

struct Scaled : Term {
  BOTH explicit Scaled(unsigned by) : factor(by) {}
  BOTH unsigned value(unsigned x) const override { return factor * x; }
  unsigned factor;
};

// Its calls through pointers lead back to itself.
struct Sum : Term {
  BOTH Sum(Term* first, Term* second) : left(first), right(second) {}
  BOTH ~Sum() override {
    delete left;
    delete right;
  }
  BOTH unsigned value(unsigned x) const override { return left->value(x + 1) ^ (right->value(x) + x); }
  Term* left;
  Term* right;
};

BOTH inline Term* make_term(unsigned seed) {
  Term* term = new Scaled(seed);
  for (unsigned i = 0; i < seed % 4; ++i) term = new Sum(term, new Scaled(i + 2));
  return term;
}

BOTH inline unsigned twice(unsigned x) { return 2 * x; }
BOTH inline unsigned square(unsigned x) { return x * x; }

__global__ void recurse(unsigned* out);
__global__ void call_often(unsigned* out);
__global__ void make_terms(Term** terms);
__global__ void use_terms(Term** terms, unsigned* out);
__global__ void call_table(unsigned* out, size_t offset);
__global__ void use_alloca(unsigned* out, unsigned words);
__global__ void chain(unsigned* out, unsigned depth);
// Each thread fills a block of `bytes + step * thread` with its number, and later counts the bytes that
// differ.
__global__ void take_blocks(unsigned char** blocks, size_t bytes, size_t step, size_t alignment);
__global__ void give_blocks(unsigned char** blocks, size_t bytes, size_t step, unsigned* wrong);

}  // namespace cuda_test
