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
  std::vector<int> devices;             // Those that hold the data, if there are several.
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

// Plans for several devices, of complex transforms. The data are spread as the manual says, but gathered on
// one device to be transformed. A single transform of one dimension stays in its natural order.
void set_devices(int handle, int count, const int* devices);
cudaLibXtDesc* allocate_spread(int handle, int format);
void free_spread(cudaLibXtDesc* spread);
void copy_spread(int handle, void* to, void* from, int direction);
void execute_spread(int transform, int handle, cudaLibXtDesc* input, cudaLibXtDesc* output, int direction);

}  // namespace anywarp::cufft
