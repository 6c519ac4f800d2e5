#pragma once

#include <cstddef>

#include "ir/term.h"
#include "lower/statement.h"
#include "lower/texture_descriptor.h"

// What textures and surfaces share: their operands, and how a descriptor lays out texels.
namespace anywarp::lower {

using ir::Term;
using Terms = std::vector<Term>;

// An `if` that gives Terms.
Terms choose(Term condition, const std::function<Terms()>& if_true, const std::function<Terms()>& if_false);
Values values_of(const Terms& terms);
Terms terms_of(Builder& build, const Values& values);
Term clamp(Term integer, const Term::Operand& least, const Term::Operand& greatest);

// The size and the place of one level of a mipmap, in texels.
struct Level {
  Terms last;  // The greatest index along each of three axes.
  Term pitch;
  Term start;

  // The index of the first texel of a row, among all of the image's.
  Term row_start(Term slice, Term y) const { return start + (slice * (last[1] + 1) + y) * pitch; }
};

// Where one channel lies in a texel.
struct ChannelPlace {
  Term word;
  Term first_bit;
  Term bits;
};

// A descriptor, as a kernel reads it. Each call appends its own loads, and simplifying shares them.
class Image {
 public:
  Image(Statement& statement, const ptx::Operand& handle);

  Term number(uint32_t value) const { return {build_, build_.constant(ir::i32, value)}; }
  Term word(size_t offset, ir::Type type = ir::i32) const { return load(handle_ + offset, type); }
  Term element(size_t offset, Term index, ir::Type type = ir::i32) const;
  Term mode(ModeField field) const;
  Term has(ModeField flag) const { return is_nonzero(mode(flag)); }
  Term has(unsigned axis, Addressing addressing) const;

  Level first_level() const;
  Level level(Term index) const;
  Term texel_bytes() const { return number(1) << mode(mode::texel_shift); }
  Term texel_address(Term index) const;
  ChannelPlace place_of(unsigned channel) const;
  Term has_channel(unsigned channel) const { return mode(mode::channel_count) > channel; }

  // Four channels: i32 as they are stored, or f32 as the descriptor says to read them. A channel that the
  // format lacks has any value.
  Terms read_texel(Term index, ir::Type type) const;
  // The inverse, from the bits of either. The channels that are not given become zero.
  void write_texel(Term address, const Terms& channels) const;

 private:
  Term texel_address(Term index, Term shift) const;
  Term load(Term address, ir::Type type) const;
  Term to_float(Term stored, unsigned channel) const;
  Term to_stored(Term given, Term bits) const;

  Builder& build_;
  Term handle_;
};

struct Geometry {
  unsigned coordinates;  // Without the layer.
  bool is_layered = false;
  bool is_cube = false;

  unsigned axes() const { return is_cube ? 2 : coordinates; }
};

Geometry take_geometry(Statement& statement);

// `[image, {layer, x, y}]`.
struct Location {
  Image image;
  Term layer;  // Zero if the geometry has none.
  Terms coordinates;
};

Location read_location(Statement& statement, size_t index, Geometry geometry, ir::Type coordinate_type);
// Some elements of a vector operand, which may be padded to four.
Terms read_vector(Statement& statement, const ptx::Operand& operand, unsigned first, unsigned count,
                  ir::Type type);

}  // namespace anywarp::lower
