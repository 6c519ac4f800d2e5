#include "driver/tools/selftest/checks.h"

namespace anywarp::selftest {

#define KERNEL(name)                                                                                        \
  BOTH Word name##_of(const Arguments& given, unsigned thread, Word a, Word b, Word c);                     \
  extern "C" __attribute__((global)) void name(const Arguments given) {                                     \
    const unsigned thread = __nvvm_read_ptx_sreg_ctaid_x() * block_threads + __nvvm_read_ptx_sreg_tid_x();  \
    const Word result = name##_of(given, thread, random(given.seed, thread), random(given.seed, thread, 1), \
                                  random(given.seed, thread, 2));                                           \
    if (result != 0) given.results[thread] = result;                                                        \
  }                                                                                                         \
  BOTH Word name##_of([[maybe_unused]] const Arguments& given, [[maybe_unused]] unsigned thread,            \
                      [[maybe_unused]] Word a, [[maybe_unused]] Word b, [[maybe_unused]] Word c)

#define SAME(name, result) \
  KERNEL(name) { return result; }
#define CLOSE(name, instruction, operand, reference, error)               \
  KERNEL(name) {                                                          \
    float result;                                                         \
    asm(instruction ".approx.f32 %0, %1;" : "=f"(result) : "f"(operand)); \
    return bits(result);                                                  \
  }
#include "driver/tools/selftest/checks.def"

KERNEL(shuffles) {
  return low(__nvvm_shfl_sync_idx_i32(~0U, low(a), b % 32, 31)) ^
         low(__nvvm_shfl_sync_bfly_i32(~0U, low(c), 5, 31));
}

KERNEL(votes_in_branches) {
  const unsigned members = __nvvm_vote_ballot_sync(~0U, a % 3 == 0);
  return a % 3 == 0 ? __nvvm_vote_ballot_sync(members, b % 2 == 0) : Word{members} << 32;
}

KERNEL(barriers) {
  __attribute__((shared)) Word sums[block_threads];
  const unsigned own = thread % block_threads;
  for (unsigned step = 1; step < block_threads; step *= 2) {
    sums[own] = a;
    __syncthreads();
    if (own >= step) a += sums[own - step];
    __syncthreads();
  }
  return a;
}

KERNEL(shared_atomics) {
  __attribute__((shared)) int sums[bins];
  if (thread % block_threads < bins) sums[thread % bins] = 0;
  __syncthreads();
  __nvvm_atom_add_gen_i(&sums[b % bins], low(a));
  __syncthreads();
  return low(sums[thread % bins]);
}

// Each kind has its own results.
KERNEL(global_atomics) {
  Word* const bin = given.results + b % bins;
  __nvvm_atom_add_gen_i(reinterpret_cast<int*>(bin), low(a));
  __nvvm_atom_max_gen_ui(reinterpret_cast<unsigned*>(bin + bins), low(a));
  __nvvm_atom_add_gen_ll(reinterpret_cast<long long*>(bin + 2 * bins), a);
  __nvvm_atom_add_gen_f(reinterpret_cast<float*>(bin + 3 * bins), static_cast<float>(a % 4));
  int* const product = reinterpret_cast<int*>(bin + 4 * bins);
  for (int old = 0, seen;
       (seen = __nvvm_atom_cas_gen_i(product, old, (low(old) + 1) * (2 * low(a) + 1) - 1)) != old;)
    old = seen;
  return 0;
}

// Neighbours write the bytes of one word.
KERNEL(narrow_stores) {
  reinterpret_cast<unsigned char*>(given.results)[thread] = static_cast<unsigned char>(a);
  return 0;
}

KERNEL(write_pattern) {
  for (Word word = thread; word < given.words; word += __nvvm_read_ptx_sreg_nctaid_x() * block_threads)
    given.memory[word] = random(given.seed, word);
  return 0;
}

// Gives the bits that have changed.
KERNEL(read_pattern) {
  Word changed = 0;
  for (Word word = thread; word < given.words; word += __nvvm_read_ptx_sreg_nctaid_x() * block_threads)
    changed |= given.memory[word] ^ random(given.seed, word);
  return changed;
}

}  // namespace anywarp::selftest
