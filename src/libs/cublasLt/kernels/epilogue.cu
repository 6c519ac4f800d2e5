#include "libs/cublasLt/kernels/epilogue.h"
#include "libs/maths/kernels/device.h"
#include "libs/maths/kernels/elementary.h"

namespace anywarp::cublasLt {

using namespace maths;

template <typename T>
SHARED T activate(const Epilogue& work, T x, Index i, Index j, Index batch) {
  const Matrix& memory = work.auxiliary;
  if (work.activation == Activation::Relu || work.activation == Activation::ReluSlope) {
    const Index bit = batch * memory.batch_stride + j * memory.column_stride + i;
    int* const word = static_cast<int*>(memory.data) + bit / 32;
    const int mask = 1 << bit % 32;
    if (work.activation == Activation::ReluSlope) return (*word & mask) != 0 ? x : 0;
    if (memory.data != nullptr) x > 0 ? __nvvm_atom_or_gen_i(word, mask) : __nvvm_atom_and_gen_i(word, ~mask);
    return x < 0 ? 0 : x;
  }
  if constexpr (!__is_same(T, int)) {
    if (work.activation == Activation::None) return x;
    const View<T, Form::Columns> inputs(memory, batch);
    if (work.activation == Activation::GeluSlope) return x * rough_gelu(inputs(i, j), true);
    if (memory.data != nullptr) inputs.set(i, j, x);
    return rough_gelu(x, false);
  }
  return x;
}

template <typename T, Form form>
SHARED void finish(const Epilogue& work) {
  for_elements(work.d.rows, work.d.columns, [&](Index i, Index j, Index batch) {
    const auto of_row = [&](const Matrix& column, T otherwise) {
      return column.data != nullptr ? View<T, Form::Columns>(column, batch)(i, 0) : otherwise;
    };
    const T beta = of_row(work.betas, value_of<T>(work.beta));
    T x = of_row(work.alphas, value_of<T>(work.alpha)) * View<T, Form::Columns>(work.product, batch)(i, j);
    if (beta != 0) x += beta * View<T, form>(work.c, batch)(i, j);
    View<T, form>(work.d, batch).set(i, j, activate(work, x + of_row(work.bias, 0), i, j, batch));
  });
}

REAL_KERNELS(epilogue_columns, Epilogue, finish, Form::Columns)
REAL_KERNELS(epilogue_plain, Epilogue, finish, Form::Plain)
KERNEL(epilogue_columns_i32, Epilogue, finish<int, Form::Columns>)
KERNEL(epilogue_plain_i32, Epilogue, finish<int, Form::Plain>)

}  // namespace anywarp::cublasLt
