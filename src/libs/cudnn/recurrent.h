#pragma once

#include "libs/cudnn/network.h"
#include "libs/cudnn/sequences.h"

// The three passes of a recurrent network. The first, when it trains, leaves in the reserve all that the
// others need.

namespace anywarp::cudnn {

// Of tracks x sequences x units. What is not given is zero, and what is not wanted a constant.
struct States {
  Tensor hidden, cell;
};

// One call's network, and the shape of its input.
struct Recurrence {
  const Network& network;
  const Sequences& inputs;
  Workspace weights;
  Workspace reserve;
};

size_t reserve_bytes(const Network& network, const Sequences& inputs);

void run_forward(Queue& queue, const Recurrence& call, bool trains, const void* x, const States& first,
                 const Sequences& outputs, void* y, const States& last);
// Takes the gradients of what the forward pass gave, and gives those of what it took.
void run_backward(Queue& queue, const Recurrence& call, void* dx, const States& first,
                  const Sequences& outputs, const void* dy, const States& last);
// The call's weights are the gradient.
void sum_weight_gradients(Queue& queue, const Recurrence& call, bool adds);

}  // namespace anywarp::cudnn
