#include "passes/schedule/rounds.h"

#include <algorithm>

#include "passes/schedule/reentry.h"

namespace anywarp::passes {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

// A thread that waits for another block gains from polling on, and one that waits for this block does not.
constexpr uint32_t turns_per_round = 4;

// What a thread that has stopped is waiting for.
enum class Wait : uint32_t { Nothing, Shuffle, Ballot, WarpBarrier, Barrier, End };

class Rounds {
 public:
  Rounds(ir::Builder& builder, const std::set<ir::Label>& polling, bool stops_whole_warps)
      : builder_(builder),
        reentry_(
            builder,
            [&polling, stops_whole_warps](const Instruction& instruction) {
              return ir::is_barrier(instruction.op) || (instruction.members() && !stops_whole_warps) ||
                     (instruction.op == Op::Continue && polling.contains(instruction.immediate));
            },
            [this](const Instruction& site, uint32_t number) { emit_site(site, number); }),
        stops_whole_warps_(stops_whole_warps) {}

  std::set<uint32_t> run(std::vector<Instruction> code) {
    reentry_.hoist(code);
    for (const Instruction& instruction : code) {
      ir::walk_from(instruction, [&](const Instruction& nested) {
        has_warp_waits_ |= nested.members() && !stops_whole_warps_;
        has_sums_ |= nested.op == Op::BarrierSum;
      });
    }
    for (const uint32_t variable : {site_, wait_, operand_, source_, members_, turns_}) set(variable, 0);
    builder_.loop({}, {}, [&](ir::Label label, const ir::Values&) {
      if (has_warp_waits_) expected_ = can_arrive();
      builder_.set(reentry_.position(),
                   builder_.select(waits_for(Wait::Nothing), builder_.get(site_), word(Reentry::stopped)));
      reentry_.emit(code);
      builder_.if_then(reentry_.is_at(Reentry::running), [&] { set(wait_, Wait::End); });
      if (has_warp_waits_) settle_warp();
      settle_block(label);
      builder_.continue_at(label);
    });
    std::set<uint32_t> carried = reentry_.carried();
    for (const Instruction& instruction : code) {
      for (const Value result : instruction.results) builder_.define(result, reentry_.read(result));
    }
    return carried;
  }

 private:
  uint32_t new_variable() { return builder_.function().new_variable(ir::i32); }
  Value word(auto number) { return builder_.constant(ir::i32, static_cast<uint32_t>(number)); }
  void set(uint32_t variable, auto number) { builder_.set(variable, word(number)); }
  Value is_zero(Value value) { return builder_.apply_constant(Op::Equal, value, 0); }
  Value waits_for(Wait wait) { return builder_.apply(Op::Equal, {builder_.get(wait_), word(wait)}); }
  Value ballot(Value vote) {
    return builder_.resize(ir::i32, builder_.emit_value(Op::Ballot, ir::i64, {vote}));
  }
  Value shuffle(Value value, Value source) {
    return builder_.emit_value(Op::Shuffle, ir::i32, {value, source});
  }
  Value are_among(Value lanes, Value present) {
    return is_zero(builder_.bit_and(lanes, builder_.bit_not(present)));
  }

  // As in lock-step, a warp operation does not wait for lanes that are at a block barrier.
  Value can_arrive() { return ballot(builder_.apply(Op::LessU, {builder_.get(wait_), word(Wait::Barrier)})); }

  void stop(uint32_t number, Wait wait) {
    set(site_, number);
    set(wait_, wait);
    reentry_.move_to(Reentry::stopped);
  }

  void emit_site(const Instruction& site, uint32_t number) {
    builder_.if_then(reentry_.is_at(Reentry::running), [&] {
      if (site.op == Op::Continue) {
        const Value turns = builder_.add(builder_.get(turns_), word(1));
        builder_.set(turns_, turns);
        builder_.if_then(builder_.apply(Op::LessEqualU, {word(turns_per_round), turns}),
                         [&] { stop(number, Wait::Nothing); });
      } else if (ir::is_barrier(site.op)) {
        builder_.set(operand_, site.op == Op::BarrierSum ? reentry_.read(site.operands[0]) : word(0));
        stop(number, Wait::Barrier);
      } else {
        arrive_at_warp_operation(site, number);
      }
    });
    builder_.if_then(reentry_.is_at(number), [&] {
      for (const Value result : site.results)
        reentry_.write(result, builder_.resize(builder_.type(result), builder_.get(operand_)));
      set(turns_, 0);
      reentry_.move_to(Reentry::running);
    });
  }

  void arrive_at_warp_operation(const Instruction& site, uint32_t number) {
    ir::Values operands;
    for (const Value operand : site.operands) operands.push_back(reentry_.read(operand));
    const Value members = operands.back();
    operands.pop_back();
    const auto go_ahead = [&] {
      const ir::Values results = builder_.emit(site.op, builder_.types(site.results), operands);
      if (!results.empty()) reentry_.write(site.result(), results[0]);
      return ir::Values{};
    };
    const auto wait = [&] {
      builder_.set(members_, members);
      if (!operands.empty()) builder_.set(operand_, builder_.resize(ir::i32, operands[0]));
      if (site.op == Op::Shuffle) builder_.set(source_, operands[1]);
      stop(number, site.op == Op::Shuffle  ? Wait::Shuffle
                   : site.op == Op::Ballot ? Wait::Ballot
                                           : Wait::WarpBarrier);
      return ir::Values{};
    };
    builder_.if_likely(are_among(builder_.bit_and(members, expected_), ballot(builder_.boolean(true))),
                       go_ahead, wait);
  }

  // The lanes that wait at the same kind of operation as this one, with the same mask.
  Value find_peers(Value waiting) {
    return builder_.loop({ir::i32}, {waiting, word(0)}, [&](ir::Label label, const ir::Values& state) {
      builder_.if_then(is_zero(state[0]), [&] { builder_.break_to(label, {state[1]}); });
      const Value leader = builder_.apply(Op::TrailingZeros, {state[0]});
      const auto is_as_leader = [&](uint32_t variable) {
        const Value own = builder_.get(variable);
        return builder_.apply(Op::Equal, {own, shuffle(own, leader)});
      };
      const Value has_kind = is_as_leader(wait_);
      const Value is_peer = builder_.bit_and(has_kind, is_as_leader(members_));
      const Value peers = ballot(is_peer);
      builder_.continue_at(label, {builder_.bit_and(state[0], builder_.bit_not(peers)),
                                   builder_.select(is_peer, peers, state[1])});
    })[0];
  }

  void settle_warp() {
    const Value is_waiting =
        builder_.apply_constant(Op::LessU, builder_.sub(builder_.get(wait_), word(Wait::Shuffle)), 3);
    const Value waiting = ballot(is_waiting);
    builder_.if_then(builder_.bit_not(is_zero(waiting)), [&] {
      const Value peers = find_peers(waiting);
      const Value is_met = builder_.bit_and(
          is_waiting, are_among(builder_.bit_and(builder_.get(members_), can_arrive()), peers));
      // Lanes that wait for one another at different operations would hang. They go on with those that are
      // there.
      const Value is_stuck = is_zero(ballot(builder_.bit_or(is_met, waits_for(Wait::Nothing))));
      const Value goes = builder_.bit_or(is_met, builder_.bit_and(is_waiting, is_stuck));

      const Value operand = builder_.get(operand_);
      const Value shuffled = shuffle(operand, builder_.get(source_));
      const Value votes = builder_.bit_and(ballot(builder_.bit_not(is_zero(operand))), peers);
      builder_.emit(Op::WarpBarrier, {}, {});
      builder_.if_then(goes, [&] {
        builder_.set(operand_, builder_.select(waits_for(Wait::Shuffle), shuffled, votes));
        set(wait_, Wait::Nothing);
      });
    });
  }

  void settle_block(ir::Label loop) {
    // One sum counts the threads that can run in its lower half, and those at a barrier in its upper half.
    const Value is_at_barrier = waits_for(Wait::Barrier);
    const Value weight =
        builder_.select(is_at_barrier, word(1 << 16), builder_.resize(ir::i32, waits_for(Wait::Nothing)));
    const Value counts = builder_.emit_value(Op::BarrierSum, ir::i32, {weight});
    builder_.if_then(is_zero(counts), [&] { builder_.break_to(loop); });
    builder_.if_then(is_zero(builder_.bit_and(counts, word(0xffff))), [&] {
      if (has_sums_) {
        const Value term = builder_.select(is_at_barrier, builder_.get(operand_), word(0));
        builder_.set(operand_, builder_.emit_value(Op::BarrierSum, ir::i32, {term}));
      }
      builder_.set(wait_, builder_.select(is_at_barrier, word(Wait::Nothing), builder_.get(wait_)));
    });
  }

  ir::Builder& builder_;
  Reentry reentry_;
  bool stops_whole_warps_;
  uint32_t site_ = new_variable();  // Where the thread has stopped.
  uint32_t wait_ = new_variable();
  uint32_t operand_ = new_variable();  // Of the operation that it waits at; then that operation's result.
  uint32_t source_ = new_variable();
  uint32_t members_ = new_variable();
  uint32_t turns_ = new_variable();
  Value expected_;  // The lanes that may yet come to a warp operation in this round.
  bool has_warp_waits_ = false;
  bool has_sums_ = false;
};

}  // namespace

std::set<uint32_t> run_in_rounds(ir::Builder& builder, std::vector<Instruction> code,
                                 const std::set<ir::Label>& polling, bool stops_whole_warps) {
  return Rounds(builder, polling, stops_whole_warps).run(std::move(code));
}

}  // namespace anywarp::passes
