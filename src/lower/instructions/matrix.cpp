// Matrix products across a warp: mma, mma.sp and wmma.mma (PTX manual, 9.7.14).
// Each lane widens the elements that it holds, fetches the rows and columns of its own results, and adds the
// products one by one. The manual leaves their order, and the rounding of all but f64, open.

#include <utility>

#include "lower/instructions/matrix_forms.h"
#include "lower/instructions/matrix_moves.h"
#include "lower/instructions/narrow_floats.h"
#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

// Written out, products share their operands' shuffles and take half the time on a CPU. As loops they compile
// several times as fast, and in a time that grows no faster than their number.
constexpr unsigned most_written_out = 8;

// What the modifiers say of D = A * B + C.
struct Product {
  Variety variety = Variety::Mma;
  NamedShape shape;
  ElementType d, a, b, c;
  Matrix a_matrix = Matrix::A;
  Matrix b_matrix = Matrix::B;
  Matrix accumulator = Matrix::Accumulator;
  Op bit_operation = Op::And;
  ir::Rounding rounding = ir::Rounding::Nearest;
  bool saturates = false;

  bool is_sparse() const { return variety == Variety::SparseMma; }
  bool is_in_dots() const { return a.name == "s8" && b.name == "s8" && !is_sparse(); }
  // A sparse A has only half its elements.
  Shape stored_shape() const { return {shape.m, shape.n, is_sparse() ? shape.k / 2 : shape.k}; }
};

void take_types(Statement& statement, Product& product) {
  product.d = take_element_type(statement);
  product.a = take_element_type(statement);
  const std::optional<ElementType> third = take_optional_element_type(statement);
  if (!third && product.variety == Variety::Wmma) {
    product.c = std::exchange(product.a, half_type());
    product.b = half_type();
  } else {
    product.b = third ? *third : take_element_type(statement);
    product.c = take_element_type(statement);
  }
  if (product.a.family != product.b.family) {
    unsupported("anywarp cannot multiply .{} by .{}", product.a.name, product.b.name);
  }
  check_multiplicand(product.variety, product.shape, product.a);
  check_accumulator(product.a, product.c);
  check_accumulator(product.a, product.d);
}

Product take_product(Statement& statement, Variety variety) {
  Product product{.variety = variety, .shape = take_shape(statement)};
  take_types(statement, product);
  const bool has_rows_of_a = take_is_row_major(statement);
  const bool has_rows_of_b = take_is_row_major(statement);
  // wmma.load has put the elements in the same places for either order.
  const bool has_any_order = variety == Variety::Wmma && product.a.bits() >= 8;
  if (product.shape.name == "m8n8k4" && product.a.name == "f16") {
    product.a_matrix = has_rows_of_a ? Matrix::QuadrupleRowA : Matrix::QuadrupleColumnA;
    product.b_matrix = has_rows_of_b ? Matrix::QuadrupleRowB : Matrix::QuadrupleColumnB;
    product.accumulator = Matrix::QuadrupleAccumulator;
  } else if (!has_any_order && (!has_rows_of_a || has_rows_of_b)) {
    invalid("expected .row.col");
  }

  if (product.a.name == "b1") {
    statement.require("popc");
    product.bit_operation = statement.take_either("and", "xor") ? Op::And : Op::Xor;
  } else if (product.d.name == "s32") {
    product.saturates = statement.take("satfinite");
  } else if (product.d.name == "f64") {
    product.rounding = take_rounding(statement).value_or(ir::Rounding::Nearest);
  }
  return product;
}

// Small integers become f32 too: no sum of their products reaches 2^24, and one fma takes the place of a
// product and a sum.
Value widen_element(Builder& build, ElementType type, Value word, unsigned first_bit) {
  if (type.family->accumulators != "s32") {
    // Other instructions know the formats of 8 bits only in pairs.
    const int format = ptx::type_index(std::string(type.name) + (type.bits() == 8 ? "x2" : ""));
    return widen_to_single(build, ptx::types[format],
                           extract(build, word, first_bit, ir::integer_type(type.bits())));
  }
  const Value topmost = build.apply_constant(Op::Shl, word, 32 - first_bit - type.bits());
  const Op extend = type.name.starts_with('s') ? Op::ShrS : Op::ShrU;
  return build.convert(Op::SToFloat, ir::f32, build.apply_constant(extend, topmost, 32 - type.bits()));
}

bool has_many_products(const ptx::Body& body) {
  unsigned count = 0;
  return std::ranges::any_of(body.instructions, [&](const ptx::Instruction& each) {
    const bool is_product =
        each.opcode == "mma" || (each.opcode == "wmma" && std::ranges::count(each.modifiers, "mma") != 0);
    return is_product && ++count > most_written_out;
  });
}

bool is_along_k(Place bit) { return coordinate(bit, axis_k) != 0; }

// A fragment as the instruction gives it.
struct Packed {
  ElementType type;
  Layout layout;
  Values registers;
  unsigned unit_bits = type.unit_bits();  // The width of what the layout calls an element.
};

class Multiplication {
 public:
  Multiplication(Statement& statement, Builder& build, Variety variety)
      : statement_(statement),
        build_(build),
        product_(take_product(statement, variety)),
        exchange_(build),
        results_(find_layout(product_.accumulator, product_.d.bits(), product_.shape)),
        packed_a_(read(1, product_.a_matrix, product_.a, product_.stored_shape())),
        packed_b_(read(2, product_.b_matrix, product_.b, product_.shape)) {}

  void emit() {
    const Packed c = read(3, product_.accumulator, product_.c, product_.shape);
    const Values addends = exchange_.rearrange(widen(c), results_).elements;
    if (product_.is_sparse()) read_metadata();

    // The terms come in the same order with and without a loop.
    const bool loops = product_.a_matrix == Matrix::A && !product_.is_sparse() &&
                       has_many_products(statement_.frame().body());
    std::ranges::copy_if(packed_a_.layout.lanes, std::back_inserter(terms_.elements), is_along_k);
    std::ranges::copy_if(packed_a_.layout.elements, std::back_inserter((loops ? rounds_ : terms_).elements),
                         is_along_k);

    const bool is_integer = product_.d.name == "s32";
    const Value zero =
        build_.constant(product_.a.name == "b1" || product_.is_in_dots() ? ir::i32 : ir::f32, 0);
    Values sums = is_integer ? Values(addends.size(), zero) : addends;
    sums = rounds_.size() > 1 ? add_terms_in_rounds(sums) : add_terms(sums);
    if (is_integer) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = add_integers(addends[i], sums[i]);
    }
    statement_.write_elements(statement_.operand(0), product_.d.name == "f16" ? pack_halves(sums) : sums);
  }

 private:
  Packed read(size_t operand, Matrix matrix, ElementType type, Shape shape) {
    Packed packed{type, find_layout(matrix, type.bits(), shape)};
    packed.registers = statement_.read_elements(statement_.operand(operand),
                                                type.operand_size(packed.layout, product_.variety, matrix),
                                                type.register_type());
    for (Value& word : packed.registers) word = build_.bitcast(type.register_type(), word);
    if (product_.is_in_dots() && matrix != Matrix::Accumulator) {
      // A register holds four neighbours along k, which stay together.
      std::vector<Place>& bits = packed.layout.elements;
      ANYWARP_ASSERT(bits[0] == axis_k && bits[1] == 2 * axis_k);
      bits.erase(bits.begin(), bits.begin() + 2);
      packed.unit_bits = 32;
    }
    return packed;
  }

  Value choose(Value bits, unsigned bit, std::array<Value, 2> options) {
    if (options[0] == options[1]) return options[0];
    const Value is_set = build_.apply_constant(Op::NotEqual, build_.apply_constant(Op::And, bits, bit), 0);
    return build_.select(is_set, options[1], options[0]);
  }

  // In a loop, only the elements that this round multiplies.
  Fragment widen(const Packed& packed) {
    const unsigned width = packed.unit_bits;
    const unsigned per_register = packed.type.register_type().bits() / width;
    const auto find_register = [&](const auto& self, Place place, size_t bit) -> Value {
      if (bit == rounds_.elements.size()) return packed.registers[packed.layout.index(place) / per_register];
      return choose(round_, 1U << bit,
                    {self(self, place, bit + 1), self(self, place + rounds_.elements[bit], bit + 1)});
    };
    Fragment fragment{packed.layout};
    if (round_) std::erase_if(fragment.layout.elements, is_along_k);
    for (unsigned index = 0; index < fragment.layout.size(); ++index) {
      const Place place = fragment.layout.place(index);
      Value word = find_register(find_register, place, 0);
      if (round_ && per_register > 1) {
        const Value position = build_.apply_constant(Op::RemU, round_, per_register);
        word = build_.apply(Op::ShrU, {word, build_.apply_constant(Op::Mul, position, width)});
      }
      const unsigned first_bit = packed.layout.index(place) % per_register * width;
      const bool is_whole = width >= 32 && packed.type.name != "tf32";
      fragment.elements.push_back(is_whole ? word : widen_element(build_, packed.type, word, first_bit));
    }
    return fragment;
  }

  Values add_terms(Values sums) {
    a_ = widen(packed_a_);
    b_ = spread_columns(widen(packed_b_));
    // Two results share a row. On a CPU they are also as many chains as hide an fma's latency.
    for (unsigned pair = 0; pair < sums.size(); pair += 2) {
      for (unsigned term = 0; term < terms_.size(); ++term) {
        const unsigned k = coordinate(terms_.place(term), axis_k);
        for (const unsigned i : {pair, pair + 1}) sums[i] = add_term(sums[i], results_.place(i), k);
      }
    }
    return sums;
  }

  Values add_terms_in_rounds(Values sums) {
    const std::vector<ir::Type> types = build_.types(sums);
    sums.push_back(build_.constant(ir::i32, 0));
    return build_.loop(types, sums, [&](ir::Label label, Values state) {
      round_ = state.back();
      state.pop_back();
      state = add_terms(state);
      const Value next = build_.apply_constant(Op::Add, round_, 1);
      build_.if_then(build_.apply_constant(Op::Equal, next, rounds_.size()),
                     [&] { build_.break_to(label, state); });
      state.push_back(next);
      build_.continue_at(label, state);
    });
  }

  // A lane's columns depend on its two lowest bits, and B has them in its highest. After one shuffle of each
  // element that swaps those, all the others only repeat four adjacent lanes, which a CPU does in one step.
  Fragment spread_columns(const Fragment& b) {
    if (product_.b_matrix != Matrix::B) return b;
    Layout spread = b.layout;
    std::swap_ranges(spread.lanes.begin(), spread.lanes.begin() + 2, spread.lanes.end() - 2);
    return exchange_.rearrange(b, spread);
  }

  void read_metadata() {
    metadata_.layout = find_layout(Matrix::Metadata, product_.a.bits(), product_.stored_shape());
    const Value word = statement_.read(4, ir::i32);
    for (unsigned bit = 0; bit < 32; bit += 32 / metadata_.layout.size()) {
      metadata_.elements.push_back(build_.apply_constant(Op::ShrU, word, bit));
    }
    // Four lanes have room for the indices of this many elements in each of their two rows.
    const unsigned room = 4 * 32 / 2 / (32 / metadata_.layout.size()) * elements_per_index();
    const uint64_t selector = statement_.constant(5);
    const unsigned choices = room / product_.stored_shape().k;
    if (selector >= choices) invalid("expected a sparsity selector below {}", choices);
    selected_ = selector * product_.stored_shape().k * axis_k;
  }

  unsigned elements_per_index() const { return product_.a.bits() == 4 ? 2 : 1; }

  // The element of B that goes with the stored element k of A. Those that go with its zeros are left out,
  // not multiplied, as they may be infinite.
  Value choose_factor(Place place, unsigned k) {
    const Value index = exchange_.fetch(metadata_, results_.lanes, place + k * axis_k + selected_);
    const auto candidate = [&](unsigned position) {
      const unsigned step = elements_per_index();
      // The indices of tf32 count its halves.
      const unsigned row =
          product_.a.name == "tf32" ? 2 * k + position / 2 : (k / step / 2 * 4 + position) * step + k % step;
      return exchange_.fetch(b_, results_.lanes, place + row * axis_k);
    };
    return choose(
        index, 2,
        {choose(index, 1, {candidate(0), candidate(1)}), choose(index, 1, {candidate(2), candidate(3)})});
  }

  Value add_term(Value sum, Place place, unsigned k) {
    const Value left = exchange_.fetch(a_, results_.lanes, place + k * axis_k);
    const Value right = product_.is_sparse() ? choose_factor(place, k)
                                             : exchange_.fetch(b_, results_.lanes, place + k * axis_k);
    if (product_.is_in_dots()) return build_.add(sum, build_.apply(Op::DotBytes, {left, right}));
    if (product_.a.name != "b1")
      return build_.apply(Op::Fma, {left, right, sum}, {.rounding = product_.rounding});
    return build_.add(sum,
                      build_.apply(Op::CountOnes, {build_.apply(product_.bit_operation, {left, right})}));
  }

  Value add_integers(Value addend, Value sum) {
    if (build_.type(sum).is_float()) sum = build_.convert(Op::FloatToS, ir::i32, sum);
    if (!product_.saturates) return build_.add(addend, sum);
    const Value wide_addend = build_.resize(ir::i64, addend, true);
    const Value total = build_.add(wide_addend, build_.resize(ir::i64, sum, true));
    return build_.resize(ir::i32, clamp_to_range(build_, total, true, 32, true));
  }

  Values pack_halves(Values sums) {
    for (Value& sum : sums) sum = build_.convert(Op::FConvert, ir::f16, sum);
    Values words;
    for (size_t i = 0; i < sums.size(); i += 2)
      words.push_back(concatenate(build_, std::span(sums).subspan(i, 2)));
    return words;
  }

  Statement& statement_;
  Builder& build_;
  Product product_;
  Exchange exchange_;
  Layout results_;
  Packed packed_a_;
  Packed packed_b_;
  Layout terms_;   // The bits of k that are counted through in straight code...
  Layout rounds_;  // ...and by a loop.
  Value round_;
  Fragment a_;
  Fragment b_;
  Fragment metadata_;
  Place selected_ = 0;
};

void multiply(Statement& statement, Builder& build, Variety variety) {
  gather_warp(statement, build, false);
  Multiplication(statement, build, variety).emit();
}

void mma(Statement& statement, Builder& build) {
  multiply(statement, build,
           statement.take_any({"sp", "sp::ordered_metadata"}) ? Variety::SparseMma : Variety::Mma);
}

void wmma(Statement& statement, Builder& build) {
  if (statement.take("mma")) return multiply(statement, build, Variety::Wmma);
  statement.take_either("load", "store") ? load_fragment(statement, build) : store_fragment(statement, build);
}

constexpr Opcode opcodes[] = {
    {"mma", {}, mma, Guard::Branch},
    {"wmma", {}, wmma, Guard::Branch},
    {"ldmatrix", "b16", load_rows, Guard::Branch},
    {"stmatrix", "b16", store_rows, Guard::Branch},
    {"movmatrix", "b16", transpose_rows, Guard::Branch},
};

}  // namespace

std::span<const Opcode> matrix_opcodes() { return opcodes; }

}  // namespace anywarp::lower
