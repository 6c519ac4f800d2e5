#include "driver/library.h"

#include <algorithm>

#include "driver/context.h"
#include "driver/function.h"
#include "driver/module.h"
#include "driver/result.h"
#include "support/profile.h"
#include "support/settings.h"

namespace anywarp::driver {

Library::~Library() {
  for (const auto& [name, allocation] : managed_) unlist(*allocation);
}

const compiler::Program& Library::program(std::string_view kernel) {
  const std::scoped_lock guard(mutex_);
  if (program_) return *program_;
  const ProfiledSpan span("load", image_.origin());
  std::vector<std::string> objects = image_.ptx_objects(settings().compute_capability, kernel);
  for (size_t index = 0; is_tracing && index < objects.size(); ++index)
    save_for_trace(objects[index], image_.origin());
  program_.emplace(std::move(objects), image_.origin());
  return *program_;
}

void Library::require_kernel(std::string_view name) {
  if (!program(name).has_kernel(name)) {
    decline(CUDA_ERROR_NOT_FOUND, "{} has no kernel {}. Give the mangled name.", image_.origin(), name);
  }
}

const std::vector<lower::VariableLayout>& Library::variables() {
  const std::scoped_lock guard(mutex_);
  if (!variables_) {
    variables_ = program().variables();
    std::ranges::sort(*variables_, {}, &lower::VariableLayout::name);
  }
  return *variables_;
}

const lower::VariableLayout& Library::variable(std::string_view name) {
  const auto found = std::ranges::lower_bound(variables(), name, std::less{}, &lower::VariableLayout::name);
  if (found == variables().end() || found->name != name) {
    decline(CUDA_ERROR_NOT_FOUND, "{} has no variable {}. Give the mangled name.", image_.origin(), name);
  }
  return *found;
}

std::shared_ptr<Kernel> Library::kernel(std::string_view name) {
  const std::scoped_lock guard(mutex_);
  if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
  require_kernel(name);
  return kernels_.emplace(name, Kernel::create(shared_from_this(), std::string(name))).first->second;
}

std::shared_ptr<Module> Library::module_in(Context& context) {
  const std::scoped_lock guard(mutex_);
  if (const auto found = modules_.find(&context); found != modules_.end()) return found->second;
  return modules_.emplace(&context, Module::create(shared_from_this(), context.shared_from_this()))
      .first->second;
}

void Library::unload() {
  std::unique_lock guard(mutex_);
  const auto modules = modules_;
  guard.unlock();
  for (const auto& [context, module] : modules) module->unload();
  guard.lock();
  for (const auto& [name, kernel] : kernels_) kernel->revoke();
  kernels_.clear();
  revoke();
}

}  // namespace anywarp::driver
