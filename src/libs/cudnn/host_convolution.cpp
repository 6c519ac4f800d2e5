#include "libs/cudnn/host_convolution.h"

#include <algorithm>

#include "support/bits.h"
#include "support/error.h"
#include "support/os/library.h"
#include "support/os/process.h"
#include "support/path.h"
#include "support/settings.h"

namespace anywarp::cudnn {
namespace {

// Of multiply-adds. Less is over before another thread has started.
constexpr double least_shared_work = 1e6;
// Of the elements of x and y, so that a piece stays in the caches between its reordering and its use.
constexpr Index most_piece_elements = 256 << 10;

// Null if the system has no oneDNN, or if the program's own would take the place of the one that we were
// built for.
auto* one_dnn() {
  static auto* const function = []() -> decltype(&anywarp_convolve) {
    if (settings().has_debug("no-onednn") || os::is_defined_globally("dnnl_version")) return nullptr;
    try {
      const auto path = to_path(os::own_module_path()).replace_filename("libanywarp-onednn.so");
      return os::Library(from_path(path)).function<decltype(&anywarp_convolve)>("anywarp_convolve");
    } catch (const Error& error) {
      log(LogLevel::Warning, "convolutions will be slower without oneDNN: {}", error.what());
      return nullptr;
    }
  }();
  return function;
}

// Replaces each piece by those that cut(piece, first, length) makes of it, in multiples of `unit`.
template <typename Cut>
void split(std::vector<Piece>& pieces, Index size, Index parts, Index unit, const Cut& cut) {
  const Index step = align_up(divide_up(size, parts), unit);
  std::vector<Piece> smaller;
  for (const Piece& piece : pieces) {
    for (Index first = 0; first < size; first += step)
      cut(smaller.emplace_back(piece), first, std::min(step, size - first));
  }
  pieces = std::move(smaller);
}

void keep(Tensor& tensor, int axis, Index first, Index length) { tensor = tensor.slice(axis, first, length); }

void cut_samples(Piece& piece, Index first, Index length) {
  for (const int n : {0, 2}) keep(piece.tensors[n], 0, first, length);
}

// Along the outermost axis of space. The padding must be less than the window, so that each row has an input.
void cut_rows(Piece& piece, Index first, Index length) {
  auto& [x, w, y] = piece.tensors;
  Window& window = piece.window;
  const int axis = 5 - x.rank;
  const Index start = first * window.stride[axis] - window.padding[axis];
  const Index end = start + (length - 1) * window.stride[axis] + (w.sizes[2] - 1) * window.dilation[axis] + 1;
  window.padding[axis] = static_cast<int>(std::max<Index>(-start, 0));
  piece.padding_after[axis] = static_cast<int>(std::max<Index>(end - x.sizes[2], 0));
  keep(x, 2, start + window.padding[axis], end - start - window.padding[axis] - piece.padding_after[axis]);
  keep(y, 2, first, length);
}

void cut_groups(Piece& piece, Index first, Index length) {
  for (int n = 0; n < 3; ++n) {
    const int axis = n == 1 ? 0 : 1;
    const Index each = piece.tensors[n].sizes[axis] / piece.groups;
    keep(piece.tensors[n], axis, first * each, length * each);
  }
  piece.groups = length;
}

// Those of the result, where there is one group.
void cut_channels(Piece& piece, Index first, Index length) {
  const bool is_data = piece.pass == Pass::Data;
  keep(piece.tensors[1], is_data ? 1 : 0, first, length);
  keep(piece.tensors[is_data ? 0 : 2], 1, first, length);
}

std::vector<Piece> pieces_of(const Piece& whole, Index threads) {
  const auto& [x, w, y] = whole.tensors;
  const Index each_filter = w.count() / w.sizes[0];
  if (static_cast<double>(y.count()) * static_cast<double>(each_filter) < least_shared_work) return {whole};
  // Each piece reorders the filters again, which must stay the lesser part.
  const Index elements = x.count() + y.count();
  const Index rounds = std::max<Index>(elements / std::max(most_piece_elements, 8 * w.count()) / threads, 1);
  const Index wanted = whole.pass == Pass::Filter ? threads : rounds * threads;
  std::vector<Piece> pieces = {whole};
  if (whole.pass != Pass::Filter && elements > w.count()) split(pieces, x.sizes[0], wanted, 1, cut_samples);
  const Index count = std::ssize(pieces);
  const Index parts = divide_up(wanted, count);
  if (parts <= 1) return pieces;
  const int axis = 5 - x.rank;
  const bool can_cut_rows = whole.pass == Pass::Forward &&
                            std::max(whole.window.padding[axis], whole.padding_after[axis]) < w.sizes[2];
  if (can_cut_rows && elements > w.count() && y.sizes[2] >= 4 * parts) {
    split(pieces, y.sizes[2], parts, 1, cut_rows);
  } else if (whole.groups > 1) {
    split(pieces, whole.groups, parts, each_filter == whole.window.taps() ? 16 : 1, cut_groups);
  } else {
    split(pieces, (whole.pass == Pass::Data ? x : y).sizes[1], std::min(parts, threads), 16, cut_channels);
  }
  return pieces;
}

Piece whole_of(const Convolution& work, const std::array<Tensor, 3>& tensors) {
  Piece piece = {work.pass, tensors, work.groups, work.window, {}, has_channels_last(work.x)};
  const Window& window = work.window;
  for (int axis = 0; axis < 3; ++axis) {
    const int end =
        (window.output[axis] - 1) * window.stride[axis] + (window.size[axis] - 1) * window.dilation[axis] + 1;
    piece.padding_after[axis] = std::max(end - window.padding[axis] - window.input[axis], 0);
  }
  return piece;
}

// oneDNN refuses a tensor whose elements overlap, and judges that by strides alone.
bool has_nested_strides(const Tensor& tensor) {
  const Tensor least = packed_like({}, tensor);
  for (int inner = 0; inner < tensor.rank; ++inner) {
    for (int outer = 0; outer < tensor.rank; ++outer) {
      if (tensor.sizes[inner] == 1 || tensor.sizes[outer] == 1) continue;
      const Index needed =
          least.strides[outer] > least.strides[inner] ? tensor.strides[inner] * tensor.sizes[inner] : 1;
      if (tensor.strides[outer] < needed) return false;
    }
  }
  return true;
}

}  // namespace

bool convolve_on_host(Queue& queue, const Convolution& work) {
  if (!queue.shares_host_memory() || work.x.arithmetic() != Type::F32 || work.window.is_flipped ||
      one_dnn() == nullptr)
    return false;
  const int result = result_index(work.pass);
  std::array tensors = {work.x, work.w, work.y};
  std::array<std::optional<TemporaryTensor>, 3> copies;
  for (int n = 0; n < 3; ++n) {
    const bool is_blended = n == result && (work.blend.alpha != 1 || work.blend.beta != 0);
    if (tensors[n].data.type == Type::F32 && !is_blended && has_nested_strides(tensors[n])) continue;
    copies[n].emplace(queue, Type::F32, tensors[n]);
    if (n != result) copy(queue, *copies[n], tensors[n]);
    tensors[n] = *copies[n];
  }
  queue.on_host([whole = whole_of(work, tensors)](driver::Host& host) {
    const std::vector<Piece> pieces = pieces_of(whole, host.threads());
    host.share(pieces.size(), [&](uint64_t begin, uint64_t end) {
      for (uint64_t index = begin; index < end; ++index) one_dnn()(pieces[index]);
    });
  });
  if (copies[result]) copy(queue, work.result(), *copies[result], work.blend);
  return true;
}

}  // namespace anywarp::cudnn
