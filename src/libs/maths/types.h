#pragma once

#include <library_types.h>

#include <complex>
#include <type_traits>

#include "libs/maths/kernels/matrix.h"

struct __half;
struct __nv_bfloat16;
struct float2;
struct double2;

namespace anywarp::maths {

struct TypeFacts {
  Type type;
  const char* name;
  unsigned bytes;
  Type real;        // Of one part.
  Type arithmetic;  // What kernels compute in.
};

// Throws for a type that no library takes.
const TypeFacts& facts(Type type);

inline Type to_type(int type) { return facts(static_cast<Type>(type)).type; }
inline bool is_complex(Type type) { return facts(type).real != type; }
// Whether a kernel that computes in `arithmetic` can read and write the type.
bool widens_to(Type type, Type arithmetic);
// Throws unless it is float or double, real or complex.
Type full_precision(Type type);

constexpr Type type_of(const float* /*data*/) { return Type::F32; }
constexpr Type type_of(const double* /*data*/) { return Type::F64; }
constexpr Type type_of(const float2* /*data*/) { return Type::C32; }
constexpr Type type_of(const double2* /*data*/) { return Type::C64; }
constexpr Type type_of(const __half* /*data*/) { return Type::F16; }
constexpr Type type_of(const __nv_bfloat16* /*data*/) { return Type::BF16; }
constexpr Type type_of(const int* /*data*/) { return Type::I32; }
constexpr Type type_of(const int64_t* /*data*/) { return Type::I64; }

// A pointer with its type. The pointers of any precision's entry point convert to it, so a function below the
// entry points is written once for them all.
struct Data {
  Data() = default;
  Data(std::nullptr_t) {}
  Data(const void* place, Type its_type) : pointer(const_cast<void*>(place)), type(its_type) {}
  Data(const void* place, cudaDataType its_type) : Data(place, to_type(its_type)) {}
  Data(const void* const* list, cudaDataType its_type)
      : Data(static_cast<const void*>(list), to_type(its_type)) {
    is_list = true;
  }
  template <typename T>
    requires(!std::is_pointer_v<T>)
  Data(T* place) : Data(place, type_of(place)) {}
  template <typename T>
  Data(T* const* list) : Data(static_cast<const void*>(list), type_of(static_cast<T*>(nullptr))) {
    is_list = true;
  }

  template <typename T>
  T* as() const {
    return static_cast<T*>(pointer);
  }
  // `count` elements on.
  Data operator+(Index count) const { return {as<char>() + count * facts(type).bytes, type}; }

  void* pointer = nullptr;
  Type type = Type::F32;
  bool is_list = false;  // Of pointers, one for each member of a batch.
};

// For values in the host's memory.
std::complex<double> read_value(Data place);
void write_value(Data place, std::complex<double> value);

Scalar known(std::complex<double> value);
// A value in the host's memory is read now.
Scalar scalar_at(Data place, bool is_on_device);
Scalar with_changes(Scalar scalar, unsigned changes);
// Zero where the scalar is, and otherwise one.
Scalar indicator(Scalar scalar);
inline bool is_known_zero(const Scalar& scalar) {
  return scalar.pointer == nullptr && scalar.real == 0 && scalar.imaginary == 0;
}

template <typename T>
T narrowed(std::complex<double> value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value.real());
  } else {
    return T(value);
  }
}

// Calls visit(T{}) with float, double, or std::complex of either.
template <typename Visit>
void with_precision(Type type, const Visit& visit) {
  switch (full_precision(type)) {
    case Type::F32: return visit(float{});
    case Type::F64: return visit(double{});
    case Type::C32: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

}  // namespace anywarp::maths
