#include "driver/module.h"

#include <algorithm>
#include <cstring>

#include "driver/context.h"
#include "driver/function.h"

namespace anywarp::driver {

std::shared_ptr<Function> Module::function(std::string_view name) {
  const std::scoped_lock guard(library_->mutex_);
  if (const auto found = functions_.find(name); found != functions_.end()) return found->second;
  library_->require_kernel(name);
  auto kernel = library_->handle() != nullptr ? library_->kernel(name) : nullptr;
  auto function = Function::create(shared_from_this(), std::string(name), std::move(kernel));
  return functions_.emplace(name, std::move(function)).first->second;
}

std::shared_ptr<const Allocation> Module::variable(std::string_view name) {
  const std::scoped_lock guard(library_->mutex_);
  std::vector<const lower::VariableLayout*> made;
  const auto owner = [&](const lower::VariableLayout& layout) -> Library::Variables& {
    return layout.is_managed ? library_->managed_ : variables_;
  };
  const auto place = [&](const lower::VariableLayout& layout) {
    if (const auto found = owner(layout).find(layout.name); found != owner(layout).end())
      return found->second;
    auto allocation = allocate({.device = context_->device(),
                                .bytes = std::max<uint64_t>(layout.size, 1),
                                .use = layout.is_managed ? MemoryUse::Managed : MemoryUse::Device,
                                .context = layout.is_managed ? nullptr : context_.get(),
                                .origin = Origin::Driver,
                                .alignment = layout.alignment});
    owner(layout).emplace(layout.name, allocation);
    made.push_back(&layout);
    return allocation;
  };

  // Initialisers may name other variables, in a cycle too. Either all that are reached are made, or none.
  try {
    const std::shared_ptr<Allocation> result = place(library_->variable(name));
    for (size_t index = 0; index < made.size(); ++index) {
      const lower::VariableLayout& layout = *made[index];
      if (layout.failure) std::rethrow_exception(layout.failure);
      std::vector<uint8_t> initial = layout.initial;
      for (const auto& [offset, target, addend] : layout.relocations) {
        const Address address = place(library_->variable(target))->address + addend;
        initial.resize(std::max<size_t>(initial.size(), offset + sizeof address));
        std::memcpy(&initial[offset], &address, sizeof address);
      }
      initialize(*place(layout), place(layout)->bytes, std::as_bytes(std::span(initial)));
    }
    return result;
  } catch (...) {
    for (const lower::VariableLayout* layout : made) unlist(*owner(*layout).extract(layout->name).mapped());
    throw;
  }
}

void Module::unload() {
  context_->wait();
  const std::scoped_lock guard(library_->mutex_);
  if (!revoke()) return;
  for (const auto& [name, function] : functions_) function->revoke();
  functions_.clear();
  for (const auto& [name, allocation] : variables_) unlist(*allocation);
  library_->modules_.erase(context_.get());
}

}  // namespace anywarp::driver
