#include <mutex>

#include "libs/cufft/functions.h"
#include "libs/cufft/statuses.h"

namespace anywarp::cufft {
namespace {

struct Plans {
  std::mutex mutex;
  std::map<int, Plan> by_number;
  int last = 0;
};

Plans& plans() {
  static auto* const instance = new Plans;
  return *instance;
}

}  // namespace

int create() {
  Plan plan;
  const std::scoped_lock guard(plans().mutex);
  plans().by_number.emplace(++plans().last, std::move(plan));
  return plans().last;
}

Plan& plan_of(int handle) {
  const std::scoped_lock guard(plans().mutex);
  const auto found = plans().by_number.find(handle);
  if (found == plans().by_number.end())
    throw_failure(invalid_plan, fmt::format("there is no plan {}.", handle));
  return found->second;
}

void destroy(int handle) {
  const Plan last =
      std::move(plan_of(handle));  // Freeing its memory waits for the device, so not under the lock.
  const std::scoped_lock guard(plans().mutex);
  plans().by_number.erase(handle);
}

void make(int handle, const Request& request, size_t* work_bytes) {
  Plan& plan = plan_of(handle);
  if (plan.transform) throw_failure(invalid_plan, "the plan has been made already. Create another.");
  if (!plan.devices.empty() && (request.input_type != request.output_type || request.input))
    unsupported("a real or strided transform on several devices");
  Transform transform(request, true);
  if (plan.allocates || !plan.devices.empty()) {
    plan.own_work = allocate(transform.work_bytes());
    plan.work = plan.own_work.get();
  }
  if (work_bytes != nullptr)
    std::fill_n(work_bytes, std::max<size_t>(plan.devices.size(), 1), transform.work_bytes());
  plan.transform = std::move(transform);
}

int create(const Request& request) {
  const int handle = create();
  try {
    make(handle, request, nullptr);
  } catch (...) {
    destroy(handle);
    throw;
  }
  return handle;
}

size_t estimate(const Request& request) { return Transform(request, false).work_bytes(); }

const Transform& transform_of(int handle) {
  const Plan& plan = plan_of(handle);
  if (!plan.transform)
    throw_failure(invalid_plan, "the plan has no sizes yet. Give it some with cufftMakePlan.");
  return *plan.transform;
}

long long& property_of(int handle, int property) {
  Plan& plan = plan_of(handle);
  if (property != NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT &&
      property != NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS)
    unsupported(fmt::format("property {}", property));
  return plan.properties[property];
}

void execute(int transform, int handle, const void* input, void* output, int direction) {
  const Plan& plan = plan_of(handle);
  const Request& request = transform_of(handle).request();
  require(transform == 0 ||
              (request.input_type == input_of(transform) && request.output_type == output_of(transform)),
          "the plan is for another type of transform");
  const bool is_real = request.input_type != request.output_type;
  require(is_real || direction == CUFFT_FORWARD || direction == CUFFT_INVERSE,
          "the direction must be -1 or 1");
  require(input != nullptr && output != nullptr, "the input or the output is null");
  if (plan.work == nullptr)
    throw_failure(no_workspace, "the plan has no work area. Give it one with cufftSetWorkArea.");
  Queue queue = plan.queue();
  plan.transform->run(queue, input, output,
                      is_real ? is_complex(request.input_type) : direction == CUFFT_INVERSE, plan.work);
}

}  // namespace anywarp::cufft
