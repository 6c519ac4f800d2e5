#pragma once

#include "libs/cudnn/elementwise.h"
#include "libs/cudnn/kernels/cells.h"

struct cudnnDropoutStruct {
  float probability = 0;
  void* states = nullptr;  // A DropoutState, in the program's device memory.
  unsigned long long seed = 0;
};

namespace anywarp::cudnn {

void set_dropout(cudnnDropoutStruct& dropout, float probability, void* states, size_t bytes,
                 unsigned long long seed);
// Does nothing without states.
void seed_dropout(Queue& queue, void* states, unsigned long long seed);

// Fills packed memory of an arithmetic type with what to multiply by.
void draw_factors(Queue& queue, const cudnnDropoutStruct& dropout, const Tensor& factors);

size_t dropout_reserve_bytes(const Tensor& x);
// The reserve keeps the factors. Without `fresh`, those that are there are used.
void drop(Queue& queue, const cudnnDropoutStruct* fresh, const Tensor& y, const Tensor& x, Workspace reserve);

}  // namespace anywarp::cudnn
