#pragma once

#include <cufftXt.h>

#include <map>

#include "libs/cufft/transform.h"

// Plans, by their numbers.

namespace anywarp::cufft {

struct Plan : Handle {
  std::optional<Transform> transform;
  bool allocates = true;
  Buffer own_work;
  void* work = nullptr;
  std::map<int, long long> properties;  // Hints, which we only report back.
};

int create();
Plan& plan_of(int handle);
void destroy(int handle);
void make(int handle, const Request& request, size_t* work_bytes);
int create(const Request& request);
size_t estimate(const Request& request);
const Transform& transform_of(int handle);
long long& property_of(int handle, int property);

// Takes the cufftType that the plan must have, or 0 for any. A real transform has its own direction.
void execute(int transform, int handle, const void* input, void* output, int direction = 0);

}  // namespace anywarp::cufft
