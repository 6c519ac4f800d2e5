#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/variant.h"
#include "lower/layout.h"

namespace anywarp::ir {
class Function;
struct Graph;
}  // namespace anywarp::ir

namespace anywarp::compiler {

// Where an access comes from. The file is empty unless the program was built with line information.
struct Site {
  std::string file;
  unsigned line = 0;
  std::string ptx_place;
  std::string instruction;
};

// The PTX of a module, which may be linked from several objects. It is indexed when made; a kernel is parsed
// only when the cache cannot answer for it. Thread-safe.
class Program {
 public:
  // `origin` names the module in messages. Throws Error if the PTX is malformed outside function bodies.
  Program(std::vector<std::string> objects, const std::string& origin);
  Program(std::string ptx, const std::string& origin);
  ~Program();

  const std::vector<std::string>& kernel_names() const;
  bool has_kernel(std::string_view name) const;
  int target(std::string_view kernel) const;  // Of a kernel that it has: 75 for sm_75.
  std::vector<lower::VariableLayout> variables() const;
  // For kernels that launch kernels: the one with that address, or else an empty name, and the most bytes of
  // parameters that any takes.
  std::string_view kernel_at(uint64_t address) const;
  uint64_t most_parameter_bytes() const;

  // Takes ir::Attributes::site.
  Site site(uint32_t number) const;

  // These throw Error if that kernel is malformed or cannot be run.
  lower::KernelLayout layout(std::string_view kernel) const;
  ir::Graph graph(std::string_view kernel) const;
  // The kernel after the passes that every target shares.
  ir::Function prepare(std::string_view kernel, const Variant& variant) const;
  // The state of one block of the resumable variant, leaving aside dynamic shared memory. Zero if the kernel
  // has no such variant: it never waits for another block or, unless launched as cooperative, it looks back.
  uint32_t block_state_bytes(std::string_view kernel, const Variant& plain, bool is_cooperative) const;

  // What `make` returned for this kernel and variant, from the disk cache if it is there. The key covers
  // the PTX, the settings and our build; `target` must name all else that the result depends on.
  std::string cached(std::string_view kernel, const Variant& variant, std::string_view target,
                     const std::function<std::string()>& make) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace anywarp::compiler
