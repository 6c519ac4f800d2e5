// Barriers for part of a block (PTX manual, 9.7.13.1). They count whole warps, so one lane arrives and waits
// for each warp. Waiting is plain polling: passes::schedule lets the block's other threads run meanwhile.

#include "lower/library/barrier_state.h"
#include "lower/library/device.h"

// The address of a member of the block's BarrierState.
#define STATE(member) (state_address() + __builtin_offsetof(BarrierState, member))

namespace anywarp::lower {
namespace {

// `Wait` and `Reduce` arrive first. `Resume` waits after an earlier `Arrive`.
enum class Action { Arrive, Wait, Reduce, Resume };

constexpr unsigned all_lanes = ~0U;
constexpr unsigned is_result = 1U << 31;  // In `votes`.

INLINE unsigned state_address() {
  unsigned address = 0;
  asm("mov.u32 %0, %%anywarp_barrier_state;" : "=r"(address));
  return address;
}

INLINE unsigned block_threads() {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z();
}

INLINE unsigned count_ones(unsigned bits) { return __builtin_popcount(bits); }
INLINE unsigned warps_of(unsigned threads) { return (threads + 31) / 32; }
INLINE unsigned own_warp() { return __nvvm_read_ptx_sreg_warpid(); }
INLINE unsigned own_lane() { return __nvvm_read_ptx_sreg_laneid(); }
INLINE unsigned votes_of(unsigned warp) { return STATE(votes) + 4 * warp; }
INLINE bool is_whole_block(unsigned threads) { return threads > (warps_of(block_threads()) - 1) * 32; }

// A warp has a word of its own for the result, which later uses of the barrier cannot overwrite.
INLINE void share_votes(unsigned warps) {
  unsigned total = 0;
  for (unsigned rest = warps; rest != 0; rest &= rest - 1) {
    total += load_shared(votes_of(__builtin_ctz(rest)));
  }
  for (unsigned rest = warps; rest != 0; rest &= rest - 1) {
    store_shared(votes_of(__builtin_ctz(rest)), total | is_result);
  }
}

// Only a barrier for the whole block stops waiting for warps that exit.
INLINE bool is_complete(unsigned arrived, unsigned threads) {
  if (!is_whole_block(threads)) return count_ones(arrived) >= warps_of(threads);
  return count_ones(arrived | load_shared(STATE(exited_warps))) == warps_of(block_threads());
}

// The warp sets its bit, and waits until it is clear. Whichever warp finds the barrier complete clears them
// all.
template <Action What>
INLINE void stand_for_warp(unsigned barrier, unsigned threads) {
  const unsigned address = STATE(arrived_warps) + 4 * barrier;
  const unsigned own = 1U << own_warp();
  unsigned joining = What == Action::Resume ? 0 : own;
  while (true) {
    const unsigned seen = load_shared(address);
    // The manual forbids a warp to arrive again before the barrier has completed.
    if ((seen & joining) != 0) __builtin_trap();
    const unsigned arrived = seen | joining;
    if ((arrived & own) == 0) {
      if (What != Action::Reduce || (load_shared(votes_of(own_warp())) & is_result) != 0) return;
      continue;
    }
    const bool completes = is_complete(arrived, threads);
    if ((joining == 0 && !completes) || !replace_shared(address, seen, completes ? 0 : arrived)) continue;
    if (What == Action::Arrive) return;
    if (What == Action::Reduce && completes) share_votes(arrived);
    joining = 0;
  }
}

template <Action What>
INLINE unsigned meet(unsigned barrier, unsigned threads, bool vote = false) {
  __nvvm_bar_warp_sync(all_lanes);
  const unsigned leader = __builtin_ctz(__nvvm_vote_ballot_sync(all_lanes, true));
  unsigned votes = What == Action::Reduce ? count_ones(__nvvm_vote_ballot_sync(all_lanes, vote)) : 0;
  if (own_lane() == leader) {
    if (What == Action::Reduce) store_shared(votes_of(own_warp()), votes);
    stand_for_warp<What>(barrier, threads);
    if (What == Action::Reduce) votes = load_shared(votes_of(own_warp())) & ~is_result;
  }
  if (What == Action::Reduce) votes = __nvvm_shfl_sync_idx_i32(all_lanes, votes, leader, 31);
  if (What != Action::Arrive) __nvvm_bar_warp_sync(all_lanes);
  return votes;
}

}  // namespace

extern "C" {

DEVICE void __anywarp_reset_barriers() {
  const unsigned thread = own_warp() * 32 + own_lane();
  for (unsigned word = thread; word < sizeof(BarrierState) / 4; word += block_threads()) {
    store_shared(state_address() + 4 * word, 0);
  }
  asm volatile("bar.sync 0;" : : : "memory");
}

DEVICE void __anywarp_leave_barriers() {
  const unsigned rest = block_threads() - 32 * own_warp();
  if (add_shared(STATE(exited_lanes) + 4 * own_warp(), 1) + 1 == (rest < 32 ? rest : 32)) {
    add_shared(STATE(exited_warps), 1U << own_warp());
  }
}

DEVICE void __anywarp_barrier_arrive(unsigned barrier, unsigned threads) {
  meet<Action::Arrive>(barrier % barrier_count, threads);
}

DEVICE void __anywarp_cluster_arrive() { meet<Action::Arrive>(cluster_barrier, block_threads()); }

DEVICE void __anywarp_cluster_wait() { meet<Action::Resume>(cluster_barrier, block_threads()); }

// `split` has a bit for each barrier at which a warp may arrive without waiting.
DEVICE void __anywarp_barrier_wait(unsigned barrier, unsigned threads, unsigned split) {
  if (is_whole_block(threads) && (split >> barrier % barrier_count & 1) == 0) {
    asm volatile("bar.sync 0;" : : : "memory");
  } else {
    meet<Action::Wait>(barrier % barrier_count, threads);
  }
}

// The manual does not let a reduction share a phase with `bar.arrive`.
DEVICE unsigned __anywarp_barrier_count(unsigned barrier, unsigned threads, unsigned vote) {
  if (!is_whole_block(threads)) return meet<Action::Reduce>(barrier % barrier_count, threads, vote != 0);
  return __nvvm_bar0_popc(static_cast<int>(vote));
}

}  // extern "C"
}  // namespace anywarp::lower
