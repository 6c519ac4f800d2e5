#include "ptx/linked_module.h"

#include <algorithm>
#include <map>

#include "ptx/lexer.h"

namespace anywarp::ptx {
namespace {

bool is_private(const Function& function) {
  return function.linkage == Linkage::Internal && function.is_defined();
}

bool is_private(const Variable& variable) { return variable.linkage == Linkage::Internal; }

LinkedModule::Modules index_all(std::vector<std::string> texts, const std::string& origin) {
  LinkedModule::Modules modules;
  for (std::string& text : texts) {
    std::string name = texts.size() == 1 ? origin : fmt::format("{} (object {})", origin, modules.size() + 1);
    modules.push_back(std::make_shared<Module>(std::move(text), std::move(name)));
  }
  return modules;
}

// Calls take(module, entity, the host's name for it) for each entity that `counts`.
template <typename Entity, typename Counts, typename Take>
void give_names(const LinkedModule::Modules& modules, const std::vector<Entity>& (Module::*entities)() const,
                const Counts& counts, const Take& take) {
  std::vector<std::pair<size_t, const Entity*>> counted;
  std::unordered_map<std::string_view, unsigned> uses;
  for (size_t index = 0; index < modules.size(); ++index) {
    for (const Entity& entity : (*modules[index].*entities)()) {
      if (!counts(*modules[index], entity)) continue;
      counted.emplace_back(index, &entity);
      ++uses[entity.name];
    }
  }
  for (const auto& [index, entity] : counted) {
    const bool is_ambiguous = is_private(*entity) && uses[entity->name] > 1;
    take(*modules[index], *entity,
         is_ambiguous ? fmt::format("{}#{}", entity->name, index + 1) : std::string(entity->name));
  }
}

// Gives each name in the module that may stand for a function's address.
template <typename Note>
void find_mentions(const Module& module, const Note& note) {
  for (const Variable& variable : module.variables()) {
    for (const InitialAddress& address : variable.initial_addresses) note(address.symbol);
  }
  for (const Function& function : module.functions()) {
    if (!function.is_defined()) continue;
    const char* const end = std::to_address(function.body.end());
    bool is_in_call = false;
    for (Lexer lexer(module.source(), function.body); lexer.peek().text.data() < end; lexer.next()) {
      is_in_call = lexer.at("call") || (is_in_call && !lexer.at(";"));
      if (!is_in_call && lexer.at(Token::Kind::Name)) note(lexer.peek().text);
    }
  }
}

}  // namespace

LinkedModule::LinkedModule(Modules modules, std::string origin)
    : modules_(std::move(modules)), origin_(std::move(origin)) {
  for (const auto& module : modules_) gather_exports(*module);
  name_kernels();
  name_variables();
}

LinkedModule::LinkedModule(std::vector<std::string> texts, const std::string& origin)
    : LinkedModule(index_all(std::move(texts), origin), origin) {}

LinkedModule::LinkedModule(std::string text, const std::string& origin)
    : LinkedModule(Modules{std::make_shared<Module>(std::move(text), origin)}, origin) {}

void LinkedModule::gather_exports(const Module& module) {
  const auto offer = [&](auto& exports, std::string_view name, Claim claim, auto entity) {
    const auto [known, is_new] = exports.try_emplace(name, claim, entity);
    if (!is_new && replaces(claim, known->second.claim, module.source(), name))
      known->second = {claim, entity};
  };
  for (const Function& declared : module.functions()) {
    // An alias has a linkage of its own, and another function's body.
    const Function* const meant = module.find_function(declared.name);
    if (declared.linkage == Linkage::Internal && meant->is_defined()) continue;
    offer(exported_functions_, declared.name, {strength(declared.linkage, meant->is_defined())},
          Definition{&module, meant});
  }
  for (const Variable& variable : module.variables()) {
    if (!is_private(variable)) offer(exported_variables_, variable.name, claim_of(variable), &variable);
  }
}

void LinkedModule::name_kernels() {
  std::vector<Definition> kernels;
  give_names(
      modules_, &Module::functions,
      [&](const Module& module, const Function& function) {
        return function.is_kernel && function.is_defined() &&
               find_function(module, function.name) == Definition{&module, &function};
      },
      [&](const Module& module, const Function& function, std::string name) {
        kernels.push_back({&module, &function});
        kernel_names_.push_back(std::move(name));
      });
  for (size_t index = 0; index < kernels.size(); ++index)
    kernels_.emplace(kernel_names_[index], kernels[index]);
}

void LinkedModule::name_variables() {
  give_names(
      modules_, &Module::variables,
      [&](const Module& module, const Variable& variable) {
        return variable.linkage != Linkage::Extern && find_variable(module, variable.name) == &variable;
      },
      [&](const Module& module, const Variable& variable, std::string name) {
        variables_.push_back({&module, &variable, std::move(name)});
      });
  for (const auto& module : modules_) {
    for (const Variable& variable : module->inner_variables())
      variables_.push_back({module.get(), &variable, fmt::format("{}@{}", variable.name, variables_.size())});
  }
  for (size_t index = 0; index < variables_.size(); ++index)
    variable_indices_.emplace(variables_[index].variable->name.data(), index);
}

uint32_t LinkedModule::site_of(std::string_view part) const {
  uint64_t first = 1;
  for (const auto& module : modules_) {
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(module->text().data());
    if (offset < module->text().size()) return first + offset <= UINT32_MAX ? first + offset : 0;
    first += module->text().size();
  }
  return 0;
}

std::pair<const Source*, std::string_view> LinkedModule::text_at(uint32_t site) const {
  uint64_t offset = site - uint64_t{1};
  for (const auto& module : modules_) {
    if (offset < module->text().size())
      return {&module->source(), std::string_view(module->text()).substr(offset)};
    offset -= module->text().size();
  }
  return {};
}

bool LinkedModule::contains(const Module& module) const {
  return std::ranges::any_of(modules_, [&](const auto& own) { return own.get() == &module; });
}

std::optional<Definition> LinkedModule::find_kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view LinkedModule::name_of(const Variable& variable) const {
  const auto found = variable_indices_.find(variable.name.data());
  return found == variable_indices_.end() ? std::string_view() : variables_[found->second].name;
}

std::optional<Definition> LinkedModule::find_function(const Module& user, std::string_view name) const {
  const Function* const own = user.find_function(name);
  const auto exported = exported_functions_.find(name);
  if (exported != exported_functions_.end() && (own == nullptr || !is_private(*own)))
    return exported->second.entity;
  return own == nullptr ? std::nullopt : std::optional(Definition{&user, own});
}

const Variable* LinkedModule::find_variable(const Module& user, std::string_view name) const {
  const Variable* const own = user.find_variable(name);
  if (own != nullptr && is_private(*own)) return own;
  const auto exported = exported_variables_.find(name);
  // Declarations of dynamic shared memory may differ in their alignment.
  if (exported == exported_variables_.end() || exported->second.claim.strength == Strength::Declared)
    return own;
  return exported->second.entity;
}

std::vector<std::string_view> LinkedModule::undefined_names() const {
  std::vector<std::string_view> names;
  for (const auto& [name, exported] : exported_functions_) {
    if (exported.claim.strength == Strength::Declared) names.push_back(name);
  }
  for (const auto& [name, exported] : exported_variables_) {
    const bool is_dynamic = exported.entity->space == Space::Shared && exported.entity->size == 0;
    if (exported.claim.strength == Strength::Declared && !is_dynamic) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

bool LinkedModule::defines(std::string_view name) const {
  const auto is_defined_in = [&](const auto& exports) {
    const auto found = exports.find(name);
    return found != exports.end() && found->second.claim.strength != Strength::Declared;
  };
  return is_defined_in(exported_functions_) || is_defined_in(exported_variables_);
}

uint64_t LinkedModule::address_of(const Definition& definition) const {
  // Above every host pointer, and above the windows of shared, local and parameter space.
  constexpr uint64_t lowest = uint64_t{1} << 57;
  // A pointer to a member function uses the lowest bit to say that it is virtual.
  constexpr uint64_t spacing = 16;
  const std::scoped_lock guard(mutex_);
  if (!first_address_) {
    uint64_t hash = 0;
    for (const auto& module : modules_) hash = 31 * hash + std::hash<std::string>{}(module->text());
    first_address_ = lowest + ((hash & 0xff'ffff) << 32);
  }
  uint64_t index = definition.function - definition.module->functions().data();
  for (const auto& module : modules_) {
    if (module.get() == definition.module) return *first_address_ + spacing * index;
    index += module->functions().size();
  }
  ANYWARP_UNREACHABLE("the function is not of this link");
}

const std::vector<Definition>& LinkedModule::address_taken() const {
  const std::scoped_lock guard(scan_mutex_);
  if (address_taken_) return *address_taken_;
  std::map<uint64_t, Definition> found;
  for (const auto& module : modules_) {
    find_mentions(*module, [&](std::string_view name) {
      const std::optional<Definition> named = find_function(*module, name);
      if (named && !named->function->is_kernel) found.emplace(address_of(*named), *named);
    });
  }
  address_taken_.emplace();
  for (const auto& [address, definition] : found) address_taken_->push_back(definition);
  return *address_taken_;
}

}  // namespace anywarp::ptx
