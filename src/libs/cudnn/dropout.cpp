#include "libs/cudnn/dropout.h"

namespace anywarp::cudnn {

void set_dropout(cudnnDropoutStruct& dropout, float probability, void* states, size_t bytes,
                 unsigned long long seed) {
  require(probability >= 0 && probability <= 1, "the probability must be from 0 to 1");
  require(states == nullptr || bytes >= sizeof(DropoutState),
          "the states must have the size that cudnnDropoutGetStatesSize gives");
  dropout = {probability, states != nullptr ? states : dropout.states, seed};
}

void seed_dropout(Queue& queue, void* states, unsigned long long seed) {
  const DropoutState start = {seed, 0};
  if (states != nullptr) queue.copy(states, &start, sizeof start);
}

void draw_factors(Queue& queue, const cudnnDropoutStruct& dropout, const Tensor& factors) {
  if (dropout.probability == 0 || dropout.probability == 1)
    return copy(queue, factors, 1 - dropout.probability);
  require(dropout.states != nullptr, "dropout needs memory for its states");
  const Dropout work = {static_cast<DropoutState*>(dropout.states), factors.data.pointer, factors.count(),
                        static_cast<unsigned long long>(dropout.probability * 0x1p32),
                        known(1 / (1.0 - dropout.probability))};
  queue.for_elements({"draw_dropout", factors.data.type}, work.count, 1, 1, work);
  queue.launch({"count_dropout", factors.data.type}, 1, {1}, work);
}

size_t dropout_reserve_bytes(const Tensor& x) { return x.count() * facts(x.arithmetic()).bytes; }

void drop(Queue& queue, const cudnnDropoutStruct* fresh, const Tensor& y, const Tensor& x,
          Workspace reserve) {
  require_same_shape(x, y);
  require(reserve.bytes >= dropout_reserve_bytes(x), "the reserve is too small");
  const Tensor factors =
      packed({nullptr, x.arithmetic()}, std::span(x.sizes).first(x.rank)).at(reserve.start);
  if (fresh != nullptr) draw_factors(queue, *fresh, factors);
  affine(queue, y, {.value = x, .factor = factors});
}

}  // namespace anywarp::cudnn
