#pragma once

#include <memory>
#include <mutex>

#include "ptx/module.h"
#include "ptx/strength.h"

namespace anywarp::ptx {

// A function, with the module that gives its names their meaning.
struct Definition {
  const Module* module = nullptr;
  const Function* function = nullptr;

  auto operator<=>(const Definition&) const = default;
};

struct LinkedVariable {
  const Module* module = nullptr;
  const Variable* variable = nullptr;
  std::string name;
};

// One or more modules that share their external names. Linking parses no body, and leaves a name that nothing
// defines for whatever uses it to fail on. Thread-safe.
//
// The host knows a kernel or a variable by its own name, unless it is internal and another has that name too.
// It is then NAME#N, where N counts the modules from 1.
class LinkedModule {
 public:
  using Modules = std::vector<std::shared_ptr<const Module>>;

  // These throw Error(InvalidPtx) if a name is defined twice, or as Module's constructor does.
  LinkedModule(Modules modules, std::string origin);
  LinkedModule(std::vector<std::string> texts, const std::string& origin);
  LinkedModule(std::string text, const std::string& origin);

  const std::string& origin() const { return origin_; }
  const Modules& modules() const { return modules_; }
  bool contains(const Module& module) const;

  // Numbers the places in all the modules' texts, from 1, and finds one again: the text from there on.
  uint32_t site_of(std::string_view part) const;
  std::pair<const Source*, std::string_view> text_at(uint32_t site) const;

  const std::vector<std::string>& kernel_names() const { return kernel_names_; }
  std::optional<Definition> find_kernel(std::string_view name) const;
  // The definitions that count, in order.
  const std::vector<LinkedVariable>& variables() const { return variables_; }
  // Empty unless the variable is one of those, or a copy.
  std::string_view name_of(const Variable& variable) const;

  // What a name means to `user`. Where nothing defines it, all users get the same declaration.
  std::optional<Definition> find_function(const Module& user, std::string_view name) const;
  const Variable* find_variable(const Module& user, std::string_view name) const;

  // The external names that no module defines, sorted, and whether the link does define one.
  std::vector<std::string_view> undefined_names() const;
  bool defines(std::string_view name) const;

  // The number that stands for a function's address. It is the same for every kernel and in every run, is no
  // address of memory, and but for a chance of one in 2^24 is not that of a function in another link.
  uint64_t address_of(const Definition& definition) const;
  // The device functions that something names other than to call them, by rising address. The first call
  // looks through every body's tokens.
  const std::vector<Definition>& address_taken() const;

 private:
  template <typename Entity>
  struct Export {
    Claim claim;
    Entity entity;
  };

  void gather_exports(const Module& module);
  void name_kernels();
  void name_variables();

  Modules modules_;
  std::string origin_;
  std::unordered_map<std::string_view, Export<Definition>> exported_functions_;
  std::unordered_map<std::string_view, Export<const Variable*>> exported_variables_;
  std::vector<std::string> kernel_names_;
  std::unordered_map<std::string_view, Definition> kernels_;
  std::vector<LinkedVariable> variables_;
  std::unordered_map<const char*, size_t> variable_indices_;  // By the place of the name in its text.

  mutable std::mutex mutex_;
  mutable std::optional<uint64_t> first_address_;
  mutable std::mutex scan_mutex_;
  mutable std::optional<std::vector<Definition>> address_taken_;
};

}  // namespace anywarp::ptx
