// The one file that is linked to oneDNN. It is loaded when a convolution first runs on the CPU device.

#include <dnnl.hpp>
#include <map>
#include <mutex>

#include "libs/cudnn/host_convolution.h"

// From <omp.h>, which belongs to one compiler.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace anywarp::cudnn {
namespace {

using dnnl::memory;

// Programs whose shapes keep changing would otherwise gather plans without end.
constexpr size_t most_plans = 2048;

const dnnl::engine& engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

// The driver's pool shares out the work. OpenMP's threads would go on spinning against it afterwards.
struct OneThread {
  OneThread() { omp_set_num_threads(1); }
  ~OneThread() { omp_set_num_threads(before); }

  int before = omp_get_max_threads();
};

template <typename Operation, typename... Hint>
Operation::primitive_desc choose(const auto& settings, const Hint&... hint) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR < 3
  return {std::make_from_tuple<typename Operation::desc>(settings), attributes, engine(), hint...};
#else
  return std::make_from_tuple<typename Operation::primitive_desc>(
      std::tuple_cat(std::tuple(engine()), settings, std::tuple(hint..., attributes)));
#endif
}

// Each array is for x, w and y.
struct Plan {
  explicit Plan(const Piece& piece);

  // Gives whether oneDNN has generated code for those layouts.
  bool prepare(const Piece& piece, const std::array<memory::desc, 3>& layouts);

  std::array<memory::desc, 3> given, wanted;
  std::array<dnnl::primitive, 3> reorders;  // Empty where the two agree.
  dnnl::primitive convolution;
  memory::desc scratch;
};

bool Plan::prepare(const Piece& piece, const std::array<memory::desc, 3>& layouts) {
  const auto space = [&](const int (&numbers)[3]) {
    return memory::dims(numbers + 5 - piece.tensors[0].rank, numbers + 3);
  };
  const Window& window = piece.window;
  memory::dims gaps = space(window.dilation);
  for (memory::dim& gap : gaps) --gap;
  const auto settings =
      std::tuple(dnnl::algorithm::convolution_direct, layouts[0], layouts[1], layouts[2],
                 space(window.stride), gaps, space(window.padding), space(piece.padding_after));
  const auto take = [&](const dnnl::primitive_desc& chosen, const std::array<memory::desc, 3>& its_layouts) {
    convolution = dnnl::primitive(chosen);
    scratch = chosen.scratchpad_desc();
    wanted = its_layouts;
    const std::string_view name = chosen.impl_info_str();
    return !name.contains("ref") && !name.contains("gemm");
  };
  const auto forward = choose<dnnl::convolution_forward>(
      std::tuple_cat(std::tuple(dnnl::prop_kind::forward_training), settings));
  if (piece.pass == Pass::Forward)
    return take(forward, {forward.src_desc(), forward.weights_desc(), forward.dst_desc()});
  if (piece.pass == Pass::Data) {
    const auto chosen = choose<dnnl::convolution_backward_data>(settings, forward);
    return take(chosen, {chosen.diff_src_desc(), chosen.weights_desc(), chosen.diff_dst_desc()});
  }
  const auto chosen = choose<dnnl::convolution_backward_weights>(settings, forward);
  return take(chosen, {chosen.src_desc(), chosen.diff_weights_desc(), chosen.diff_dst_desc()});
}

Plan::Plan(const Piece& piece) {
  constexpr auto floats = memory::data_type::f32;
  std::array<memory::desc, 3> any, channels_last;
  for (int n = 0; n < 3; ++n) {
    const Tensor& tensor = piece.tensors[n];
    memory::dims sizes(tensor.sizes.begin(), tensor.sizes.begin() + tensor.rank);
    memory::dims strides(tensor.strides.begin(), tensor.strides.begin() + tensor.rank);
    if (n == 1 && piece.groups > 1) {
      sizes[0] /= piece.groups;
      strides.insert(strides.begin(), sizes[0] * strides[0]);
      sizes.insert(sizes.begin(), piece.groups);
    }
    constexpr std::array tags = {memory::format_tag::nwc, memory::format_tag::nhwc,
                                 memory::format_tag::ndhwc};
    given[n] = {sizes, floats, strides};
    any[n] = {sizes, floats, memory::format_tag::any};
    channels_last[n] = n == 1 ? any[n] : memory::desc(sizes, floats, tags.at(tensor.rank - 3));
  }
  if (!piece.has_channels_last || !prepare(piece, channels_last)) prepare(piece, any);
  for (int n = 0; n < 3; ++n) {
    const bool is_result = n == result_index(piece.pass);
    if (given[n] != wanted[n])
      reorders[n] = dnnl::reorder(
          {engine(), (is_result ? wanted : given)[n], engine(), (is_result ? given : wanted)[n]});
  }
}

std::shared_ptr<const Plan> plan_for(const Piece& piece) {
  std::vector<Index> key = {static_cast<Index>(piece.pass), piece.groups, piece.has_channels_last};
  const auto add = [&](const auto&... lists) {
    (key.insert(key.end(), std::begin(lists), std::end(lists)), ...);
  };
  for (const Tensor& tensor : piece.tensors) add(tensor.sizes, tensor.strides, std::array{tensor.rank});
  add(piece.window.stride, piece.window.dilation, piece.window.padding, piece.padding_after);
  static std::mutex mutex;
  static auto& plans = *new std::map<std::vector<Index>, std::shared_ptr<const Plan>>;
  const std::scoped_lock guard(mutex);
  if (plans.size() >= most_plans) plans.clear();
  std::shared_ptr<const Plan>& plan = plans[key];
  if (!plan) plan = std::make_shared<const Plan>(piece);
  return plan;
}

// Each thread keeps its memory, since fresh pages cost about as much as the work done in them.
memory own_memory(int slot, const memory::desc& layout) {
  struct alignas(64) Line {
    float values[16];
  };
  thread_local std::array<std::vector<Line>, 4> slots;
  if (const size_t lines = layout.get_size() / sizeof(Line) + 1; slots[slot].size() < lines)
    slots[slot] = std::vector<Line>(lines);
  return {layout, engine(), slots[slot].data()};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void anywarp_convolve(const Piece& piece) {
  const OneThread one_thread;
  const std::shared_ptr<const Plan> plan = plan_for(piece);
  const int result = result_index(piece.pass);
  dnnl::stream stream(engine());
  std::array<memory, 3> given, own;
  const auto reorder = [&](int n, const memory& from, const memory& to) {
    if (plan->reorders[n]) plan->reorders[n].execute(stream, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  };
  for (int n = 0; n < 3; ++n) {
    given[n] = {plan->given[n], engine(), piece.tensors[n].data.pointer};
    own[n] = plan->reorders[n] ? own_memory(n, plan->wanted[n]) : given[n];
    if (n != result) reorder(n, given[n], own[n]);
  }
  plan->convolution.execute(stream, {{result == 0 ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, own[0]},
                                     {result == 1 ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, own[1]},
                                     {result == 2 ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, own[2]},
                                     {DNNL_ARG_SCRATCHPAD, own_memory(3, plan->scratch)}});
  reorder(result, own[result], given[result]);
  stream.wait();
}

}  // namespace anywarp::cudnn
