#include "libs/cudnn/ctc.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "libs/maths/staging.h"

namespace anywarp::cudnn {
namespace {

constexpr double never = -INFINITY;

double add_logarithms(double a, double b) {
  return std::min(a, b) == never ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

using Table = std::vector<std::vector<double>>;

// For each step and each place in the labels with their blanks, the logarithm of the chance of coming there.
// That leaves out the step's own class.
Table arrivals(const Table& logarithms, const std::vector<int>& path) {
  Table table(logarithms.size(), std::vector(path.size(), never));
  std::fill_n(table[0].begin(), std::min<size_t>(2, path.size()), 0);
  for (size_t step = 1; step < table.size(); ++step) {
    for (size_t place = 0; place < path.size(); ++place) {
      const size_t reach = place >= 2 && path[place] != path[place - 2] ? 2 : std::min<size_t>(place, 1);
      for (size_t from = place - reach; from <= place; ++from)
        table[step][place] =
            add_logarithms(table[step][place], table[step - 1][from] + logarithms[step - 1][path[from]]);
    }
  }
  return table;
}

// Returns the logarithm of the labels' chance, and gives each class's share of it at each step.
double align(Table logarithms, std::span<const int> labels, Table& shares) {
  if (logarithms.empty()) return labels.empty() ? 0 : never;
  std::vector<int> path = {0};
  for (const int label : labels) path.insert(path.end(), {label, 0});
  const Table forward = arrivals(logarithms, path);
  const Table backward = arrivals({logarithms.rbegin(), logarithms.rend()}, {path.rbegin(), path.rend()});
  const auto through = [&](size_t step, size_t place) {
    return forward[step][place] + logarithms[step][path[place]] +
           backward.rbegin()[static_cast<Index>(step)].rbegin()[static_cast<Index>(place)];
  };
  double chance = never;
  for (size_t place = 0; place < path.size(); ++place) chance = add_logarithms(chance, through(0, place));
  for (size_t step = 0; step < logarithms.size(); ++step) {
    for (size_t place = 0; place < path.size(); ++place)
      shares[step][path[place]] += std::exp(through(step, place) - chance);
  }
  return chance;
}

template <typename T>
struct Sequence {
  T& operator()(Index step, Index label) const {
    return data[step * shape.strides[0] + label * shape.strides[2]];
  }

  const Tensor& shape;
  T* data;
};

// The gradient is with respect to the scores before the softmax, wherever that was taken.
template <typename T>
T cost_of(const cudnnCTCLossStruct& settings, Sequence<T> scores, int steps, std::span<const int> labels,
          Sequence<T> gradient) {
  const Index classes = scores.shape.sizes[2];
  Table logarithms(steps, std::vector<double>(classes));
  Table shares = logarithms;
  for (int step = 0; step < steps; ++step) {
    std::vector<double>& row = logarithms[step];
    for (Index label = 0; label < classes; ++label)
      row[label] = settings.normalisation != 0 ? scores(step, label) : std::log(scores(step, label));
    if (settings.normalisation == 0) continue;
    const double total = std::accumulate(row.begin(), row.end(), never, add_logarithms);
    for (double& each : row) each -= total;
  }
  const double chance = align(logarithms, labels, shares);
  // cuDNN gives a cost of zero to labels that cannot fit.
  if (gradient.data == nullptr || (chance == never && settings.gradient_mode == 1))
    return chance == never ? 0 : static_cast<T>(-chance);
  for (Index step = 0; step < scores.shape.sizes[0]; ++step) {
    for (Index label = 0; label < classes; ++label)
      gradient(step, label) = step < steps && chance != never
                                  ? static_cast<T>(std::exp(logarithms[step][label]) - shares[step][label])
                                  : 0;
  }
  return chance == never ? 0 : static_cast<T>(-chance);
}

// The labels as the host has them.
struct Targets {
  Targets(const int* label_lengths, const int* input_lengths, const Tensor& scores)
      : steps(input_lengths, input_lengths + scores.sizes[1]), starts{0} {
    for (Index sequence = 0; sequence < scores.sizes[1]; ++sequence) {
      require(steps[sequence] >= 0 && steps[sequence] <= scores.sizes[0] && label_lengths[sequence] >= 0,
              "no length may be negative, and no input longer than the scores");
      starts.push_back(starts.back() + label_lengths[sequence]);
    }
  }

  void take(const int* all, Index classes) {
    labels.assign(all, all + starts.back());
    require(std::ranges::all_of(labels, [&](int label) { return label >= 0 && label < classes; }),
            "each label must be one of the classes");
  }

  std::vector<int> steps;
  std::vector<Index> starts;
  std::vector<int> labels;
};

}  // namespace

void ctc_loss(Queue& queue, const cudnnCTCLossStruct& settings, const Tensor& scores, const Labels& labels,
              void* costs, const Tensor& gradient) {
  require(scores.rank == 3, "the scores must have three dimensions");
  require(labels.label_lengths != nullptr && labels.input_lengths != nullptr && costs != nullptr,
          "the lengths and the costs must not be null");
  if (!gradient.is_constant()) require_same_shape(scores, gradient);
  require(gradient.is_constant() || gradient.data.type == scores.data.type,
          "the gradient must have the scores' type");
  const Index batch = scores.sizes[1];
  std::optional<Targets> known_targets;
  if (!labels.are_on_device)
    known_targets.emplace(labels.label_lengths, labels.input_lengths, scores)
        .take(labels.labels, scores.sizes[2]);

  const auto work = [=]<typename T>(Staging& staging, T) {
    Targets targets = known_targets ? *known_targets
                                    : Targets(staging.open(Use::Read, labels.label_lengths, batch),
                                              staging.open(Use::Read, labels.input_lengths, batch), scores);
    if (!known_targets)
      targets.take(staging.open(Use::Read, labels.labels, targets.starts.back()), scores.sizes[2]);
    T* const all_scores = staging.open(Use::Read, scores.data.as<T>(), scores.span());
    T* const all_gradients = staging.open(Use::Change, gradient.data.as<T>(), gradient.span());
    T* const all_costs = staging.open(Use::Write, static_cast<T*>(costs), batch);
    staging.share(batch, [&](Index n) {
      all_costs[n] = cost_of<T>(
          settings, {scores, all_scores + n * scores.strides[1]}, targets.steps[n],
          {targets.labels.begin() + targets.starts[n], targets.labels.begin() + targets.starts[n + 1]},
          {gradient, all_gradients + n * gradient.strides[1]});
    });
  };
  const bool is_single = full_precision(scores.data.type) == Type::F32;
  on_host(queue, [=](Staging& staging) { is_single ? work(staging, float{}) : work(staging, double{}); });
}

}  // namespace anywarp::cudnn
