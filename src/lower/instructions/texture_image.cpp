#include "lower/instructions/texture_image.h"

#include <bit>

namespace anywarp::lower {
namespace {

using Kind = ptx::Operand::Kind;

Value read_handle(Statement& statement, const ptx::Operand& handle) {
  const ptx::Variable* const variable = statement.find_memory_variable(handle);
  if (variable != nullptr && variable->type->kind != ptx::Type::Kind::Opaque) {
    invalid("`{}` is neither a .texref nor a .surfref", variable->name);
  }
  if (variable != nullptr && variable->space == ptx::Space::Parameter) {
    unsupported("anywarp needs a .texref or a .surfref to be .global");
  }
  return statement.read(handle, ir::i64);
}

Term choose_one(Term condition, const std::function<Term()>& if_true, const std::function<Term()>& if_false) {
  return choose(condition, [&] { return Terms{if_true()}; }, [&] { return Terms{if_false()}; })[0];
}

}  // namespace

Values values_of(const Terms& terms) {
  Values values;
  for (const Term term : terms) values.push_back(term.value());
  return values;
}

Terms terms_of(Builder& build, const Values& values) {
  Terms terms;
  for (const Value value : values) terms.emplace_back(build, value);
  return terms;
}

Terms choose(Term condition, const std::function<Terms()>& if_true, const std::function<Terms()>& if_false) {
  Builder& build = condition.builder();
  return terms_of(build, build.if_else(
                             condition.value(), [&] { return values_of(if_true()); },
                             [&] { return values_of(if_false()); }));
}

Term clamp(Term integer, const Term::Operand& least, const Term::Operand& greatest) {
  return integer.apply(Op::MinS, {greatest}).apply(Op::MaxS, {least});
}

Image::Image(Statement& statement, const ptx::Operand& handle)
    : build_(statement.writer().builder()), handle_(build_, read_handle(statement, handle)) {
  word(offsetof(TextureDescriptor, mode));  // Ahead of every branch, so that they all share it.
}

// Nothing may write a texture while a kernel samples it.
Term Image::load(Term address, ir::Type type) const {
  return {build_, build_.load(type, address.value(), {.space = ir::Space::Global, .invariant = true})};
}

Term Image::element(size_t offset, Term index, ir::Type type) const {
  return load(handle_ + offset + (index.resize(ir::i64) << 2), type);
}

Term Image::mode(ModeField field) const {
  return word(offsetof(TextureDescriptor, mode)) >> field.first_bit & ((1U << field.bits) - 1);
}

Term Image::has(unsigned axis, Addressing addressing) const {
  return equal(mode(mode::addressing(axis)), static_cast<unsigned>(addressing));
}

Level Image::first_level() const {
  Terms last;
  for (unsigned axis = 0; axis < 3; ++axis)
    last.push_back(element(offsetof(TextureDescriptor, last), number(axis)));
  return {last, word(offsetof(TextureDescriptor, pitch)), number(0)};
}

Level Image::level(Term index) const {
  Level level = first_level();
  for (Term& last : level.last) last = (((last + 1) >> index) - 1).apply(Op::MaxS, {0});
  level.pitch = select(equal(index, 0), level.pitch, (level.last[0] | (row_alignment - 1)) + 1);
  level.start = element(offsetof(TextureDescriptor, level_starts), index);
  return level;
}

Term Image::texel_address(Term index) const { return texel_address(index, mode(mode::texel_shift)); }

Term Image::texel_address(Term index, Term shift) const {
  return handle_ + word(offsetof(TextureDescriptor, texels), ir::i64) +
         (index.resize(ir::i64) << shift.resize(ir::i64));
}

ChannelPlace Image::place_of(unsigned channel) const {
  const Term bits = mode(mode::channel_bits);
  const Term first_bit = bits * channel & 31;
  return {bits * channel >> 5, first_bit, bits.apply(Op::MinS, {number(32) - first_bit})};
}

// Each channel loads its own word, so one that the kernel does not use costs nothing.
Terms Image::read_texel(Term index, ir::Type type) const {
  // With a constant size, a vector of these addresses has a stride, or else a narrow index.
  const auto reader = [&](ir::Type unit) {
    return [=, this] {
      return load(texel_address(index, number(std::countr_zero(unit.bytes()))), unit).resize(ir::i32);
    };
  };
  const auto read_long = [&] {
    return choose_one(
        texel_bytes() > 4, [&] { return load(texel_address(index), ir::i32); }, reader(ir::i32));
  };
  const auto read_short = [&] { return choose_one(texel_bytes() > 1, reader(ir::i16), reader(ir::i8)); };
  const Term first_word = choose_one(texel_bytes() > 2, read_long, read_short);
  Terms channels;
  for (unsigned channel = 0; channel < 4; ++channel) {
    const ChannelPlace place = place_of(channel);
    const auto own_word = [&] {
      return load(texel_address(index) + (place.word << 2).resize(ir::i64), ir::i32);
    };
    const Term holder = unless(has_channel(channel) & is_nonzero(place.word), own_word, first_word);
    const Term spare_bits = number(32) - place.bits;
    const Term at_top = holder << (spare_bits - place.first_bit);
    const Term stored =
        select(has(mode::is_signed), at_top.apply(Op::ShrS, {spare_bits}), at_top >> spare_bits);
    channels.push_back(type.is_float() ? to_float(stored, channel) : stored);
  }
  return channels;
}

Term Image::to_float(Term stored, unsigned channel) const {
  const auto fraction = [&] {
    // The least signed value stands for -1, as does the one above it.
    const Term least = (number(-1) << (place_of(channel).bits - 1)) + 1;
    const Term value =
        select(has(mode::is_signed), stored.apply(Op::MaxS, {least}), stored).convert(Op::SToFloat, ir::f32);
    return value * element(offsetof(TextureDescriptor, coarse_scale), number(channel), ir::f32) +
           value * element(offsetof(TextureDescriptor, fine_scale), number(channel), ir::f32);
  };
  const auto from_srgb = [&] {
    const Term table = handle_ + word(offsetof(TextureDescriptor, srgb_table), ir::i64);
    return load(table + (stored.resize(ir::i64) << 2), ir::f32);
  };
  const auto promoted = [&] {
    return channel == 3 ? fraction() : choose_one(has(mode::is_srgb), from_srgb, fraction);
  };
  const auto from_half = [&] { return stored.resize(ir::i16).as(ir::f16).convert(Op::FConvert, ir::f32); };
  return choose_one(has(mode::is_promoted), promoted, [&] {
    return unless(has(mode::is_float) & equal(mode(mode::channel_bits), 16), from_half, stored.as(ir::f32));
  });
}

// Saturates to the channel's range. The bits above the channel's have any value.
Term Image::to_stored(Term given, Term bits) const {
  const Term is_signed = has(mode::is_signed);
  const Term greatest = number(-1) >> (number(32) - bits + mode(mode::is_signed));
  const auto from_fraction = [&] {
    const Term value = given.as(ir::f32);
    const Term size = select(is_signed, abs(value), value).apply(Op::Saturate);
    const Term scaled =
        (size * greatest.convert(Op::SToFloat, ir::f32)).apply(Op::Round).convert(Op::FloatToS, ir::i32);
    return select(value < 0, -scaled, scaled);
  };
  const auto from_float = [&] {
    const Term half = given.as(ir::f32).convert(Op::FConvert, ir::f16).bits().resize(ir::i32);
    return select(equal(bits, 16), half, given);
  };
  const auto from_integer = [&] {
    return select(is_signed, clamp(given, ~greatest, greatest), given.apply(Op::MinU, {greatest}));
  };
  return choose_one(has(mode::is_promoted), from_fraction,
                    [&] { return choose_one(has(mode::is_float), from_float, from_integer); });
}

void Image::write_texel(Term address, const Terms& channels) const {
  Terms words(4, number(0));
  for (unsigned channel = 0; channel < channels.size(); ++channel) {
    const auto [holder, first_bit, bits] = place_of(channel);
    const Term spare_bits = number(32) - bits;
    const Term placed = to_stored(channels[channel], bits) << spare_bits >> (spare_bits - first_bit);
    for (unsigned i = 0; i <= channel; ++i) words[i] = words[i] | select(equal(holder, i), placed, 0);
  }
  for (unsigned bytes = 1; bytes <= 16; bytes *= 2) {
    build_.if_then(equal(texel_bytes(), bytes).value(), [&] {
      Terms operands = {address, words[0].resize(ir::integer_type(std::min(bytes, 4U) * 8))};
      for (unsigned i = 1; i < bytes / 4; ++i) operands.push_back(words[i]);
      build_.emit(Op::Store, {}, values_of(operands), {.space = ir::Space::Global});
    });
  }
}

Geometry take_geometry(Statement& statement) {
  if (statement.take_any({"2dms", "a2dms"})) unsupported("anywarp cannot run multi-sample textures");
  const auto geometry = statement.take_choice<Geometry>({{"1d", {1}},
                                                         {"2d", {2}},
                                                         {"3d", {3}},
                                                         {"a1d", {1, true}},
                                                         {"a2d", {2, true}},
                                                         {"cube", {3, false, true}},
                                                         {"acube", {3, true, true}}});
  if (!geometry) statement.missing("a geometry such as .2d");
  return *geometry;
}

Location read_location(Statement& statement, size_t index, Geometry geometry, ir::Type coordinate_type) {
  const ptx::Operand& operand = statement.operand(index);
  if (operand.kind == Kind::Address && operand.elements.size() == 3) {
    unsupported("anywarp cannot run samplers that are apart from their textures");
  }
  if (operand.kind != Kind::Address || operand.elements.size() != 2) {
    invalid("expected a handle and its coordinates in square brackets");
  }
  const Image image(statement, operand.elements[0]);
  const ptx::Operand& vector = operand.elements[1];
  return {image, geometry.is_layered ? read_vector(statement, vector, 0, 1, ir::i32)[0] : image.number(0),
          read_vector(statement, vector, geometry.is_layered ? 1 : 0, geometry.coordinates, coordinate_type)};
}

Terms read_vector(Statement& statement, const ptx::Operand& operand, unsigned first, unsigned count,
                  ir::Type type) {
  const unsigned given = statement.element_count(operand);
  if (given < first + count || given > 4) invalid("expected a vector of {} to 4 elements", first + count);
  Builder& build = statement.writer().builder();
  Terms terms;
  for (unsigned i = first; i < first + count; ++i) {
    const Value bits = operand.kind == Kind::Vector ? statement.read_bits(operand.elements[i], type)
                                                    : statement.read_elements(operand, given, type)[i];
    terms.push_back(Term(build, bits).as(type));
  }
  return terms;
}

}  // namespace anywarp::lower
