#include "libs/cublasLt/descriptors.h"

#include <algorithm>
#include <cstring>

#define KEPT(number, member) \
  Attribute { CUBLASLT_##number, sizeof(Self{}.member), offsetof(Self, member) }
#define ZERO(number, Value) \
  Attribute { CUBLASLT_##number, sizeof(Value) }

namespace anywarp::cublasLt {
namespace {

const Attribute& find(std::span<const Attribute> all, int number) {
  const auto found = std::ranges::find(all, number, &Attribute::number);
  if (found == all.end()) refuse("there is no attribute {}.", number);
  return *found;
}

void require_size(const Attribute& attribute, const void* value, size_t bytes) {
  if (value == nullptr || bytes != attribute.bytes)
    refuse("attribute {} takes a buffer of {} bytes.", attribute.number, attribute.bytes);
}

}  // namespace

std::span<const Attribute> Layout::attributes() {
  using Self = Layout;
  static constexpr Attribute all[] = {KEPT(MATRIX_LAYOUT_TYPE, type),
                                      KEPT(MATRIX_LAYOUT_ORDER, order),
                                      KEPT(MATRIX_LAYOUT_ROWS, rows),
                                      KEPT(MATRIX_LAYOUT_COLS, columns),
                                      KEPT(MATRIX_LAYOUT_LD, leading),
                                      KEPT(MATRIX_LAYOUT_BATCH_COUNT, batch),
                                      KEPT(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch_stride),
                                      KEPT(MATRIX_LAYOUT_BATCH_MODE, batch_mode),
                                      ZERO(MATRIX_LAYOUT_PLANE_OFFSET, Index)};
  return all;
}

std::span<const Attribute> Operation::attributes() {
  using Self = Operation;
  static constexpr Attribute all[] = {KEPT(MATMUL_DESC_COMPUTE_TYPE, compute_type),
                                      KEPT(MATMUL_DESC_SCALE_TYPE, scale_type),
                                      KEPT(MATMUL_DESC_POINTER_MODE, pointer_mode),
                                      KEPT(MATMUL_DESC_TRANSA, operations[0]),
                                      KEPT(MATMUL_DESC_TRANSB, operations[1]),
                                      KEPT(MATMUL_DESC_TRANSC, operations[2]),
                                      KEPT(MATMUL_DESC_FILL_MODE, fill_mode),
                                      KEPT(MATMUL_DESC_EPILOGUE, epilogue),
                                      KEPT(MATMUL_DESC_BIAS_POINTER, bias),
                                      KEPT(MATMUL_DESC_BIAS_BATCH_STRIDE, bias_stride),
                                      KEPT(MATMUL_DESC_BIAS_DATA_TYPE, bias_type),
                                      KEPT(MATMUL_DESC_EPILOGUE_AUX_POINTER, auxiliary),
                                      KEPT(MATMUL_DESC_EPILOGUE_AUX_LD, auxiliary_leading),
                                      KEPT(MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, auxiliary_stride),
                                      KEPT(MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, auxiliary_type),
                                      KEPT(MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE, alpha_stride),
                                      KEPT(MATMUL_DESC_SM_COUNT_TARGET, multiprocessor_target),
                                      KEPT(MATMUL_DESC_FAST_ACCUM, accumulates_fast),
                                      KEPT(MATMUL_DESC_EMULATION_DESCRIPTOR, emulation),
                                      ZERO(MATMUL_DESC_A_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_B_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_C_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_D_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_D_OUT_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_AMAX_D_POINTER, void*),
                                      ZERO(MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, void*),
                                      ZERO(MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER, void*),
                                      ZERO(MATMUL_DESC_A_SCALE_MODE, int),
                                      ZERO(MATMUL_DESC_B_SCALE_MODE, int),
                                      ZERO(MATMUL_DESC_C_SCALE_MODE, int),
                                      ZERO(MATMUL_DESC_D_SCALE_MODE, int),
                                      ZERO(MATMUL_DESC_D_OUT_SCALE_MODE, int),
                                      ZERO(MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE, int)};
  return all;
}

std::span<const Attribute> Conversion::attributes() {
  using Self = Conversion;
  static constexpr Attribute all[] = {KEPT(MATRIX_TRANSFORM_DESC_SCALE_TYPE, scale_type),
                                      KEPT(MATRIX_TRANSFORM_DESC_POINTER_MODE, pointer_mode),
                                      KEPT(MATRIX_TRANSFORM_DESC_TRANSA, operations[0]),
                                      KEPT(MATRIX_TRANSFORM_DESC_TRANSB, operations[1])};
  return all;
}

std::span<const Attribute> Preference::attributes() {
  using Self = Preference;
  static constexpr Attribute all[] = {KEPT(MATMUL_PREF_SEARCH_MODE, search_mode),
                                      KEPT(MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace),
                                      KEPT(MATMUL_PREF_REDUCTION_SCHEME_MASK, reduction_schemes),
                                      KEPT(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[0]),
                                      KEPT(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[1]),
                                      KEPT(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignments[2]),
                                      KEPT(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments[3]),
                                      KEPT(MATMUL_PREF_MAX_WAVES_COUNT, most_waves),
                                      KEPT(MATMUL_PREF_IMPL_MASK, implementations)};
  return all;
}

std::span<const Attribute> Algorithm::attributes() {
  using Self = Algorithm;
  static constexpr Attribute all[] = {KEPT(ALGO_CONFIG_ID, number),
                                      KEPT(ALGO_CONFIG_TILE_ID, settings[0]),
                                      KEPT(ALGO_CONFIG_SPLITK_NUM, settings[1]),
                                      KEPT(ALGO_CONFIG_REDUCTION_SCHEME, settings[2]),
                                      KEPT(ALGO_CONFIG_CTA_SWIZZLING, settings[3]),
                                      KEPT(ALGO_CONFIG_CUSTOM_OPTION, settings[4]),
                                      KEPT(ALGO_CONFIG_STAGES_ID, settings[5]),
                                      KEPT(ALGO_CONFIG_INNER_SHAPE_ID, shapes[0]),
                                      KEPT(ALGO_CONFIG_CLUSTER_SHAPE_ID, shapes[1])};
  return all;
}

void set_attribute(std::span<const Attribute> all, void* contents, int number, const void* value,
                   size_t bytes) {
  const Attribute& attribute = find(all, number);
  require_size(attribute, value, bytes);
  constexpr Index zero = 0;
  if (attribute.offset != SIZE_MAX) {
    std::memcpy(static_cast<char*>(contents) + attribute.offset, value, bytes);
  } else if (std::memcmp(value, &zero, bytes) != 0) {
    unsupported(fmt::format("attribute {}, which is for 8-bit floats or planar matrices,", number));
  }
}

void get_attribute(std::span<const Attribute> all, const void* contents, int number, void* value,
                   size_t bytes, size_t* written) {
  const Attribute& attribute = find(all, number);
  store_if_wanted(written, attribute.bytes);
  if (bytes == 0 && written != nullptr) return;
  require_size(attribute, value, bytes);
  std::memset(value, 0, bytes);
  if (attribute.offset != SIZE_MAX)
    std::memcpy(value, static_cast<const char*>(contents) + attribute.offset, bytes);
}

void get_capability(const cublasLtMatmulAlgo_t* algorithm, int number, void* value, size_t bytes,
                    size_t* written) {
  struct Self {
    int yes = 1;
    int pointer_modes = 31;
    int epilogues = 1023;
    uint64_t arithmetic = CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA;
  };
  static constexpr Attribute all[] = {KEPT(ALGO_CAP_STRIDED_BATCH_SUPPORT, yes),
                                      KEPT(ALGO_CAP_POINTER_ARRAY_BATCH_SUPPORT, yes),
                                      KEPT(ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT, yes),
                                      KEPT(ALGO_CAP_MIN_ALIGNMENT_A_BYTES, yes),
                                      KEPT(ALGO_CAP_MIN_ALIGNMENT_B_BYTES, yes),
                                      KEPT(ALGO_CAP_MIN_ALIGNMENT_C_BYTES, yes),
                                      KEPT(ALGO_CAP_MIN_ALIGNMENT_D_BYTES, yes),
                                      KEPT(ALGO_CAP_POINTER_MODE_MASK, pointer_modes),
                                      KEPT(ALGO_CAP_EPILOGUE_MASK, epilogues),
                                      KEPT(ALGO_CAP_NUMERICAL_IMPL_FLAGS, arithmetic),
                                      ZERO(ALGO_CAP_SPLITK_SUPPORT, int),
                                      ZERO(ALGO_CAP_REDUCTION_SCHEME_MASK, int),
                                      ZERO(ALGO_CAP_CTA_SWIZZLING_SUPPORT, int),
                                      ZERO(ALGO_CAP_UPLO_SUPPORT, int),
                                      ZERO(ALGO_CAP_CUSTOM_OPTION_MAX, int),
                                      ZERO(ALGO_CAP_CUSTOM_MEMORY_ORDER, int),
                                      ZERO(ALGO_CAP_LD_NEGATIVE, int),
                                      ZERO(ALGO_CAP_FLOATING_POINT_EMULATION_SUPPORT, int)};
  required(algorithm);
  if (number == CUBLASLT_ALGO_CAP_TILE_IDS || number == CUBLASLT_ALGO_CAP_STAGES_IDS)
    return store_if_wanted(written, 0);  // Lists, which are empty.
  constexpr Self capabilities;
  get_attribute(all, &capabilities, number, value, bytes, written);
}

}  // namespace anywarp::cublasLt
