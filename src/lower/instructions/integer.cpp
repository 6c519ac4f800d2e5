// Integer and extended-precision arithmetic (PTX manual, 9.7.1 and 9.7.2).

#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

Op by_sign(const Statement& statement, Op if_signed, Op if_unsigned) {
  return statement.type().is_signed() ? if_signed : if_unsigned;
}

bool take_saturation(Statement& statement) { return statement.type().name == "s32" && statement.take("sat"); }

Value saturating(Builder& build, Op op, Value left, Value right) {
  const Value exact =
      build.apply(op, {build.resize(ir::i64, left, true), build.resize(ir::i64, right, true)});
  return build.resize(ir::i32, clamp_to_range(build, exact, true, 32, true));
}

// NVIDIA's hardware subtracts by adding the complement and one, so after a subtraction the flag means
// "no borrow". The manual's account differs from this only in chains that mix sums and differences.
void write_with_carry(Statement& statement, Builder& build, Value left, Value right, Value carry_in) {
  const Value partial = build.add(left, right);
  const Value sum = build.add(partial, build.resize(build.type(left), carry_in));
  if (statement.take("cc")) {
    const Value carried_first = build.apply(Op::LessU, {partial, left});
    const Value carried_second = build.apply(Op::LessU, {sum, partial});
    statement.write(statement.frame().carry_flag(), build.bit_or(carried_first, carried_second));
  }
  statement.write(0, sum);
}

Value read_carry(Statement& statement) {
  return statement.writer().read(statement.frame().carry_flag(), ir::i1);
}

// Starts a carry chain.
void write_carrying(Statement& statement, Builder& build, Op op, Value left, Value right) {
  const Value result = build.apply(op, {left, right});
  const Value flag =
      op == Op::Add ? build.apply(Op::LessU, {result, left}) : build.apply(Op::LessEqualU, {right, left});
  statement.write(statement.frame().carry_flag(), flag);
  statement.write(0, result);
}

template <Op Operation>
void add_or_subtract(Statement& statement, Builder& build) {
  if (statement.type().lanes == 1 && statement.take("cc")) {
    const Value left = statement.read(1);
    return write_carrying(statement, build, Operation, left, statement.read(2));
  }
  const bool saturates = take_saturation(statement);
  statement.map_lanes(2, [&](const Values& sources) {
    return saturates ? saturating(build, Operation, sources[0], sources[1]) : build.apply(Operation, sources);
  });
}

template <Op Operation>
void continue_chain(Statement& statement, Builder& build) {
  const Value left = statement.read(1);
  const Value right = Operation == Op::Add ? statement.read(2) : build.bit_not(statement.read(2));
  write_with_carry(statement, build, left, right, read_carry(statement));
}

// Of operands 1 and 2.
Value product(Statement& statement, Builder& build) {
  const ptx::Type& type = statement.type();
  const Values factors = {statement.read(1), statement.read(2)};
  if (statement.take("lo")) return build.apply(Op::Mul, factors);
  if (statement.take("hi")) return build.apply(by_sign(statement, Op::MulHighS, Op::MulHighU), factors);
  if (type.bits() == 64 || !statement.take("wide")) statement.missing(".lo, .hi or, below 64 bits, .wide");
  const ir::Type wide = ir::integer_type(2 * type.bits());
  return build.apply(Op::Mul, {build.resize(wide, factors[0], type.is_signed()),
                               build.resize(wide, factors[1], type.is_signed())});
}

// `bits` bits of an i32 from `first_bit` up, extended to an i32.
Value field(Builder& build, Value value, unsigned first_bit, unsigned bits, bool is_signed) {
  const Value at_top = build.apply_constant(Op::Shl, value, 32 - first_bit - bits);
  return build.apply_constant(is_signed ? Op::ShrS : Op::ShrU, at_top, 32 - bits);
}

Value product_of_24_bits(Statement& statement, Builder& build) {
  const bool is_signed = statement.type().is_signed();
  const Value left = field(build, statement.read(1), 0, 24, is_signed);
  const Value right = field(build, statement.read(2), 0, 24, is_signed);
  if (statement.take_either("lo", "hi")) return build.mul(left, right);
  // Scaled by 2^8 each, the factors put bits 16 to 47 of their product in its high word.
  return build.apply(by_sign(statement, Op::MulHighS, Op::MulHighU),
                     {build.apply_constant(Op::Shl, left, 8), build.apply_constant(Op::Shl, right, 8)});
}

using Product = Value (*)(Statement&, Builder&);

template <Product Multiply>
void multiply(Statement& statement, Builder& build) {
  statement.write(0, Multiply(statement, build));
}

template <Product Multiply>
void multiply_add(Statement& statement, Builder& build) {
  const Value term = Multiply(statement, build);
  const Value addend = statement.read(3, build.type(term));
  if (statement.take("cc")) return write_carrying(statement, build, Op::Add, term, addend);
  const bool saturates = build.type(term) == ir::i32 && take_saturation(statement);
  statement.write(0, saturates ? saturating(build, Op::Add, term, addend) : build.add(term, addend));
}

void multiply_add_with_carry(Statement& statement, Builder& build) {
  const Value term = product(statement, build);
  const Value addend = statement.read(3, build.type(term));
  write_with_carry(statement, build, term, addend, read_carry(statement));
}

void sum_of_absolute_difference(Statement& statement, Builder& build) {
  const Values pair = {statement.read(1), statement.read(2)};
  const Value greater = build.apply(by_sign(statement, Op::MaxS, Op::MaxU), pair);
  const Value difference = build.sub(greater, build.apply(by_sign(statement, Op::MinS, Op::MinU), pair));
  statement.write(0, build.add(statement.read(3), difference));
}

// PTX never traps here. It leaves the result for a zero divisor open; ours has every bit set.
template <Op IfSigned, Op IfUnsigned>
void divide(Statement& statement, Builder& build) {
  const Value dividend = statement.read(1);
  const Value divisor = statement.read(2);
  const Value all_ones = build.constant_like(divisor, ~uint64_t{0});
  const Value is_zero = build.apply_constant(Op::Equal, divisor, 0);
  // The least value over -1 traps too. Only the divisor is tested, so that a uniform one stays uniform.
  const Value negates =
      statement.type().is_signed() ? build.apply(Op::Equal, {divisor, all_ones}) : build.boolean(false);
  const Value safe_divisor =
      build.select(build.bit_or(is_zero, negates), build.constant_like(divisor, 1), divisor);
  Value result = build.apply(by_sign(statement, IfSigned, IfUnsigned), {dividend, safe_divisor});
  if (IfSigned == Op::DivS)
    result = build.select(negates, build.sub(build.constant_like(result, 0), result), result);
  statement.write(0, build.select(is_zero, all_ones, result));
}

void negate(Statement& statement, Builder& build) {
  const Value value = statement.read(1);
  statement.write(0, build.sub(build.constant_like(value, 0), value));
}

void absolute(Statement& statement, Builder& build) {
  const Value value = statement.read(1);
  statement.write(0, build.apply(Op::MaxS, {value, build.sub(build.constant_like(value, 0), value)}));
}

template <Op IfSigned, Op IfUnsigned>
void extremum(Statement& statement, Builder& build) {
  const bool has_relu = statement.type().is_signed() && statement.take("relu");
  statement.map_lanes(2, [&](const Values& sources) {
    const Value result = build.apply(by_sign(statement, IfSigned, IfUnsigned), sources);
    return has_relu ? build.apply_constant(Op::MaxS, result, 0) : result;
  });
}

// dp4a and dp2a. The second source always holds bytes.
template <unsigned Terms>
void dot_product(Statement& statement, Builder& build) {
  const bool is_right_signed = statement.take_type("u32 s32").is_signed();
  const unsigned first_byte = Terms == 2 && statement.take_either("hi", "lo") ? 2 : 0;
  const Value left = statement.read(1);
  const Value right = statement.read(2);
  Value sum = statement.read(3);
  if (Terms == 4 && statement.type().is_signed() && is_right_signed)
    return statement.write(0, build.add(sum, build.apply(Op::DotBytes, {left, right})));
  for (unsigned i = 0; i < Terms; ++i) {
    const Value factor = field(build, left, i * 32 / Terms, 32 / Terms, statement.type().is_signed());
    sum = build.add(sum, build.mul(factor, field(build, right, (first_byte + i) * 8, 8, is_right_signed)));
  }
  statement.write(0, sum);
}

constexpr TypeSet words = "u32 s32";
constexpr TypeSet chain_types = "u32 s32 u64 s64";
constexpr TypeSet packable_types = integer_types | "u16x2 s16x2";

constexpr Opcode opcodes[] = {
    {"add", packable_types, add_or_subtract<Op::Add>},
    {"sub", integer_types, add_or_subtract<Op::Sub>},
    {"addc", chain_types, continue_chain<Op::Add>},
    {"subc", chain_types, continue_chain<Op::Sub>},
    {"mul", integer_types, multiply<product>},
    {"mad", integer_types, multiply_add<product>},
    {"madc", chain_types, multiply_add_with_carry},
    {"mul24", words, multiply<product_of_24_bits>},
    {"mad24", words, multiply_add<product_of_24_bits>},
    {"sad", integer_types, sum_of_absolute_difference},
    {"div", integer_types, divide<Op::DivS, Op::DivU>},
    {"rem", integer_types, divide<Op::RemS, Op::RemU>},
    {"neg", "s16 s32 s64", negate},
    {"abs", "s16 s32 s64", absolute},
    {"min", packable_types, extremum<Op::MinS, Op::MinU>},
    {"max", packable_types, extremum<Op::MaxS, Op::MaxU>},
    {"dp4a", words, dot_product<4>},
    {"dp2a", words, dot_product<2>},
};

}  // namespace

std::span<const Opcode> integer_opcodes() { return opcodes; }

}  // namespace anywarp::lower
