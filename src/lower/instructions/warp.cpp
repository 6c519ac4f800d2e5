// Instructions that exchange values among the lanes of a warp (PTX manual, 9.7.9 and 9.7.13).
// None of them waits here: every step carries the member mask, and passes::schedule does the waiting.

#include "lower/instructions/warp.h"

#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

constexpr uint32_t last_lane = ir::warp_size - 1;

// The lanes that take part in one instruction. Without a mask, they are those that happen to run it together.
class Members {
 public:
  Members(Builder& build, Value mask) : build_(build), mask_(mask) {}

  Value shuffle(Value word, Value lane) const { return emit(Op::Shuffle, ir::i32, {word, lane}); }

  // Other groups may be running the same instruction under masks of their own.
  Value ballot(Value vote) const {
    const Value votes = build_.resize(ir::i32, emit(Op::Ballot, ir::i64, {vote}));
    return mask_ ? build_.bit_and(votes, mask_) : votes;
  }

  // A mask may name lanes that have exited, or that a partial warp never had.
  Value present() const { return ballot(build_.boolean(true)); }
  Value any(Value vote) const { return build_.apply_constant(Op::NotEqual, ballot(vote), 0); }
  Value all(Value vote) const { return build_.bit_not(any(build_.bit_not(vote))); }

  Value lowest(Value lanes) const {
    return build_.apply_constant(Op::And, build_.apply(Op::TrailingZeros, {lanes}), last_lane);
  }

  // Whether this lane has the same integer, of 32 or 64 bits, as the lowest of `lanes`.
  Value equals_first(Value value, Value lanes) const {
    const Value first = lowest(lanes);
    Value is_equal = build_.boolean(true);
    for (const Value word : split(build_, value, ir::i32)) {
      is_equal = build_.bit_and(is_equal, build_.apply(Op::Equal, {word, shuffle(word, first)}));
    }
    return is_equal;
  }

 private:
  Value emit(Op op, ir::Type type, Values operands) const {
    if (mask_) operands.push_back(mask_);
    return build_.emit_value(op, type, std::move(operands));
  }

  Builder& build_;
  Value mask_;
};

Value take_optional_mask(Statement& statement, size_t index) {
  return statement.take("sync") ? statement.read(index, ir::i32) : Value{};
}

Value take_mask(Statement& statement, size_t index) {
  statement.require("sync");
  return statement.read(index, ir::i32);
}

// The destination `d` or `d|p`.
void write_with_predicate(Statement& statement, Value value, Value predicate) {
  const ptx::Operand& destination = statement.operand(0);
  if (destination.kind != ptx::Operand::Kind::Pair) return statement.write(destination, value);
  statement.write(destination.elements[0], value);
  statement.write(destination.elements[1], predicate);
}

// The control operand has a bound on the source in bits 0 to 4, and in bits 8 to 12 the bits of a lane's
// number that name its segment.
void shuffle(Statement& statement, Builder& build) {
  const auto lane_bits = [&](Value value) { return build.apply_constant(Op::And, value, last_lane); };
  const Value lane = lane_id(build);
  const Value selector = lane_bits(statement.read(2));
  const Value control = statement.read(3);
  const Value segment = lane_bits(build.apply_constant(Op::ShrU, control, 8));
  const Value within = build.apply_constant(Op::Xor, segment, last_lane);
  const Value start = build.bit_and(lane, segment);
  const Value bound = build.bit_and(control, within);

  Value source;
  Value is_valid;
  if (statement.take("idx")) {
    // The segment stays out of the test, which then folds for every width that CUDA C++ can ask for.
    const Value place = build.bit_and(selector, within);
    source = build.bit_or(start, place);
    is_valid = build.apply(Op::LessEqualU, {place, bound});
  } else if (statement.take("up")) {
    source = build.sub(lane, selector);
    is_valid = build.apply(Op::LessEqualS, {build.bit_or(start, bound), source});
  } else {
    source = build.apply(statement.take_either("down", "bfly") ? Op::Add : Op::Xor, {lane, selector});
    is_valid = build.apply(Op::LessEqualU, {source, build.bit_or(start, bound)});
  }
  const Members members(build, take_optional_mask(statement, 4));
  write_with_predicate(statement, members.shuffle(statement.read(1), build.select(is_valid, source, lane)),
                       is_valid);
}

void vote(Statement& statement, Builder& build) {
  const Members members(build, take_optional_mask(statement, 2));
  const Value own = statement.read(1, ir::i1);
  if (statement.type().name == "b32") {
    statement.require("ballot");
    return statement.write(0, members.ballot(own));
  }
  if (statement.take("any")) return statement.write(0, members.any(own));
  if (statement.take_either("all", "uni")) return statement.write(0, members.all(own));
  const Value any = members.any(own);
  statement.write(0, build.bit_or(build.bit_not(any), members.all(own)));
}

void active_mask(Statement& statement, Builder& build) { statement.write(0, Members(build, {}).present()); }

void elect(Statement& statement, Builder& build) {
  if (statement.operand(0).kind != ptx::Operand::Kind::Pair)
    invalid("expected a destination of the form d|p");
  const Value leader = build.apply(Op::TrailingZeros, {Members(build, take_mask(statement, 1)).present()});
  write_with_predicate(statement, leader, build.apply(Op::Equal, {leader, lane_id(build)}));
}

// A round for each distinct value. Every member takes all the rounds, so that the mask holds throughout.
void match_any(Statement& statement, Builder& build, Value mask) {
  GraphWriter& writer = statement.writer();
  const ir::Type type = whole_type(statement.type());
  const Slot kept_mask = writer.keep(mask);
  const Slot own = writer.keep(statement.read(1));
  const Slot unmatched = writer.keep(Members(build, mask).present());
  const Slot result = writer.keep(build.constant(ir::i32, 0));

  const uint32_t round = writer.add_node();
  const uint32_t after = writer.add_node();
  writer.enter(round);
  const Members members(build, writer.read(kept_mask, ir::i32));
  const Value lanes = writer.read(unmatched, ir::i32);
  const Value is_peer = members.equals_first(writer.read(own, type), lanes);
  const Value peers = members.ballot(is_peer);
  writer.write(result, build.select(is_peer, peers, writer.read(result, ir::i32)));
  // The first lane is dropped in any case, so that the loop ends even under masks that disagree.
  const Value others = build.bit_and(lanes, build.apply_constant(Op::Sub, lanes, 1));
  const Value rest = build.bit_and(others, build.bit_not(peers));
  writer.write(unmatched, rest);
  writer.branch(build.apply_constant(Op::NotEqual, rest, 0), round, after);
  writer.enter(after);
  statement.write(0, writer.read(result, ir::i32));
}

void match(Statement& statement, Builder& build) {
  const Value mask = take_mask(statement, 2);
  if (statement.take_either("any", "all")) return match_any(statement, build, mask);
  const Members members(build, mask);
  const Value present = members.present();
  const Value agree = members.all(members.equals_first(statement.read(1), present));
  write_with_predicate(statement, build.select(agree, present, build.constant(ir::i32, 0)), agree);
}

Op take_reduction(Statement& statement) {
  const ptx::Type& type = statement.type();
  if (type.is_float()) return statement.take_either("min", "max") ? Op::MinS : Op::MaxS;
  if (type.kind == ptx::Type::Kind::Bits) {
    return statement.take("xor") ? Op::Xor : statement.take_either("and", "or") ? Op::And : Op::Or;
  }
  if (statement.take("add")) return Op::Add;
  if (statement.take_either("min", "max")) return type.is_signed() ? Op::MinS : Op::MinU;
  return type.is_signed() ? Op::MaxS : Op::MaxU;
}

// Maps a float's bits to a signed integer of the same order, and back. Floats are compared that way because a
// device may flush denormals.
Value flip_negative(Builder& build, Value bits) {
  return build.bit_xor(bits, build.apply_constant(Op::ShrU, build.apply_constant(Op::ShrS, bits, 31), 1));
}

Value is_nan(Builder& build, Value bits) {
  return build.apply(Op::LessU,
                     {build.constant(ir::i32, 0x7f80'0000), build.apply_constant(Op::And, bits, INT32_MAX)});
}

// Before each step, every member holds the total of its aligned group of `size` lanes. It can then take that
// of the sibling group from any member there, if there is one.
void reduce(Statement& statement, Builder& build) {
  const Op op = take_reduction(statement);
  const bool is_float = statement.type().is_float();
  const Members members(build, take_mask(statement, 2));
  const Value lane = lane_id(build);
  const Value present = members.present();
  Value own = as_integer(build, statement.read(1));
  Value total = own;
  if (is_float) {
    if (statement.take("abs")) own = build.apply_constant(Op::And, own, INT32_MAX);
    // A NaN loses to every number, and is still a NaN when it is mapped back.
    const Value loser = build.constant(ir::i32, op == Op::MinS ? 0x7fff'ffffU : 0x8000'0000U);
    total = build.select(is_nan(build, own), loser, flip_negative(build, own));
  }
  for (uint32_t size = 1; size < ir::warp_size; size *= 2) {
    const Value start = build.apply_constant(Op::And, build.apply_constant(Op::Xor, lane, size), -size);
    const Value siblings =
        build.apply_constant(Op::And, build.apply(Op::ShrU, {present, start}), (1U << size) - 1);
    const Value first = build.apply_constant(Op::And, build.apply(Op::TrailingZeros, {siblings}), size - 1);
    const Value other = members.shuffle(total, build.bit_or(start, first));
    total =
        build.select(build.apply_constant(Op::NotEqual, siblings, 0), build.apply(op, {total, other}), total);
  }
  // Every member has the total by now. This shows the passes that it is uniform, which programs use it for.
  total = members.shuffle(total, members.lowest(present));
  if (is_float) {
    total = flip_negative(build, total);
    const Value gives_nan = statement.take("NaN") ? members.any(is_nan(build, own)) : is_nan(build, total);
    total = build.select(gives_nan, build.constant(ir::i32, 0x7fff'ffff), total);
  }
  statement.write(0, total);
}

constexpr Opcode opcodes[] = {
    {"shfl", "b32", shuffle, Guard::Branch},           {"vote", "pred b32", vote, Guard::Branch},
    {"activemask", "b32", active_mask, Guard::Branch}, {"elect", {}, elect, Guard::Branch},
    {"match", "b32 b64", match, Guard::Branch},        {"redux", "b32 u32 s32 f32", reduce, Guard::Branch},
};

}  // namespace

Value lane_id(Builder& build) { return build.apply_constant(Op::And, build.linear_thread_id(), last_lane); }

std::span<const Opcode> warp_opcodes() { return opcodes; }

}  // namespace anywarp::lower
