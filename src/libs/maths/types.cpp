#include "libs/maths/types.h"

#include <algorithm>
#include <array>
#include <bit>

#include "libs/maths/status.h"

namespace anywarp::maths {
namespace {

using enum Type;

constexpr auto all_types = std::to_array<TypeFacts>({
    {F32, "f32", 4, F32, F32},
    {F64, "f64", 8, F64, F64},
    {C32, "c32", 8, F32, C32},
    {C64, "c64", 16, F64, C64},
    {F16, "f16", 2, F16, F32},
    {BF16, "bf16", 2, BF16, F32},
    {I32, "i32", 4, I32, I32},
    {I64, "i64", 8, I64, I64},
    {I8, "i8", 1, I8, I32},
    {C16, "c16", 4, F16, C32},
    {ComplexBF16, "cbf16", 4, BF16, C32},
    {ComplexI8, "ci8", 2, I8, C32},
});

double read_part(Data place) {
  switch (place.type) {
    case F32: return *place.as<float>();
    case F64: return *place.as<double>();
    case F16: return static_cast<float>(*place.as<_Float16>());
    case BF16: return std::bit_cast<float>(uint32_t{*place.as<uint16_t>()} << 16);
    case I32: return *place.as<int>();
    default: unsupported(fmt::format("a scalar of type {}", facts(place.type).name));
  }
}

}  // namespace

const TypeFacts& facts(Type type) {
  const auto* found = std::ranges::find(all_types, type, &TypeFacts::type);
  if (found == all_types.end()) unsupported(fmt::format("cudaDataType {}", static_cast<int>(type)));
  return *found;
}

bool widens_to(Type type, Type arithmetic) {
  const Type own = facts(type).arithmetic;
  return own == arithmetic || (arithmetic == F32 && own == I32) || (arithmetic == C32 && own == F32) ||
         (arithmetic == C64 && own == F64);
}

Type full_precision(Type type) {
  if (type != F32 && type != F64 && type != C32 && type != C64)
    unsupported(fmt::format("{} in this function", facts(type).name));
  return type;
}

std::complex<double> read_value(Data place) {
  const Data real = {&required(place.as<char>()), facts(place.type).real};
  return {read_part(real), is_complex(place.type) ? read_part(real + 1) : 0};
}

void write_value(Data place, std::complex<double> value) {
  if (place.type == F16 || place.type == BF16) {
    const auto single = static_cast<float>(value.real());
    required(place.as<uint16_t>()) = place.type == F16
                                         ? std::bit_cast<uint16_t>(static_cast<_Float16>(single))
                                         : std::bit_cast<uint32_t>(single) >> 16;
    return;
  }
  with_precision(place.type, [&]<typename T>(T) { required(place.as<T>()) = narrowed<T>(value); });
}

Scalar known(std::complex<double> value) {
  return {
      .real = value.real(),
      .imaginary = value.imag(),
      .real32 = static_cast<float>(value.real()),
      .imaginary32 = static_cast<float>(value.imag()),
      .integer = std::abs(value.real()) <= 0x1p31 ? static_cast<int>(static_cast<Index>(value.real())) : 0};
}

Scalar scalar_at(Data place, bool is_on_device) {
  if (!is_on_device) return known(read_value(place));
  return {.pointer = &required(place.as<char>()), .type = place.type};
}

Scalar indicator(Scalar scalar) {
  if (scalar.pointer == nullptr) return known(is_known_zero(scalar) ? 0 : 1);
  scalar.changes = Scalar::Indicate;
  return scalar;
}

Scalar with_changes(Scalar scalar, unsigned changes) {
  scalar.changes ^= changes;
  return scalar;
}

}  // namespace anywarp::maths
