#include "compiler/program.h"

#include <mutex>
#include <utility>

#include "compiler/cache.h"
#include "compiler/compiling.h"
#include "compiler/layout_bytes.h"
#include "compiler/pipeline.h"
#include "lower/lower.h"
#include "passes/known_words.h"
#include "passes/run_pass.h"
#include "passes/schedule/resumable.h"
#include "passes/simplify.h"
#include "ptx/linked_module.h"
#include "support/bits.h"
#include "support/log.h"

namespace anywarp::compiler {
namespace {

// Keeps a result that was made in passing, since it is nearly always asked for next.
template <typename Key, typename Result>
class Spare {
 public:
  void keep(Key key, Result result) {
    const std::scoped_lock lock(mutex_);
    key_ = std::move(key);
    result_ = std::move(result);
  }

  std::optional<Result> take(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return key == key_ ? std::exchange(result_, std::nullopt) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  Key key_;
  std::optional<Result> result_;
};

std::string to_key(const Variant& variant) {
  std::string key = fmt::format("{} {} {} {} {}", variant.block.x, variant.block.y, variant.block.z,
                                variant.is_resumable, variant.stack_bytes);
  for (const auto [offset, value] : variant.known_words) key += fmt::format(" {}={}", offset, value);
  return key;
}

std::string digest_of(const ptx::LinkedModule& linked) {
  std::string digests;
  for (const auto& module : linked.modules()) digests += digest({module->text()});
  return digests;
}

uint32_t make_resumable(ir::Function& function) {
  uint32_t bytes = 0;
  passes::run_pass("make-resumable", function,
                   [&](ir::Function& code) { bytes = passes::make_resumable(code); });
  return bytes;
}

}  // namespace

struct Program::State {
  template <typename Ptx>
  State(Ptx ptx, const std::string& origin) : linked(std::move(ptx), origin) {}

  const ptx::LinkedModule linked;
  const std::string ptx_digest = digest_of(linked);

  Spare<std::string, ir::Graph> spare_graph;
  Spare<std::pair<std::string, Variant>, ir::Function> spare_function;

  lower::LoweredKernel lower(std::string_view kernel) const {
    log(LogLevel::Debug, "{}: parsing and lowering", kernel);
    return lower::lower_kernel(linked, kernel);
  }
};

Program::Program(std::vector<std::string> objects, const std::string& origin)
    : state_(std::make_unique<State>(std::move(objects), origin)) {}

Program::Program(std::string ptx, const std::string& origin)
    : state_(std::make_unique<State>(std::move(ptx), origin)) {}

Program::~Program() = default;

const std::vector<std::string>& Program::kernel_names() const { return state_->linked.kernel_names(); }

bool Program::has_kernel(std::string_view name) const { return state_->linked.find_kernel(name).has_value(); }

int Program::target(std::string_view kernel) const {
  return state_->linked.find_kernel(kernel).value().module->target();
}

std::vector<lower::VariableLayout> Program::variables() const {
  return lower::lower_variables(state_->linked);
}

std::string_view Program::kernel_at(uint64_t address) const {
  const ptx::LinkedModule& linked = state_->linked;
  for (const std::string& name : linked.kernel_names()) {
    if (linked.address_of(linked.find_kernel(name).value()) == address) return name;
  }
  return {};
}

uint64_t Program::most_parameter_bytes() const {
  uint64_t most = 0;
  for (const std::string& name : kernel_names()) {
    uint64_t bytes = 0;
    for (const ptx::Variable& parameter : state_->linked.find_kernel(name).value().function->parameters)
      bytes = align_up<uint64_t>(bytes, parameter.alignment) + parameter.size;
    most = std::max(most, bytes);
  }
  return most;
}

Site Program::site(uint32_t number) const {
  const auto [source, text] = state_->linked.text_at(number);
  if (source == nullptr) return {.ptx_place = "not known"};
  const auto [file, line] = source->source_line(text);
  return {file, line, source->place(text), ptx::excerpt(text.substr(0, text.find(';')))};
}

lower::KernelLayout Program::layout(std::string_view kernel) const {
  return layout_from_bytes(user_cache().find_or_make({"layout", state_->ptx_digest, kernel}, [&] {
    const Compiling compiling(kernel);
    lower::LoweredKernel lowered = state_->lower(kernel);
    state_->spare_graph.keep(std::string(kernel), std::move(lowered.graph));
    return layout_to_bytes(std::move(lowered.layout));
  }));
}

ir::Graph Program::graph(std::string_view kernel) const {
  if (auto spare = state_->spare_graph.take(std::string(kernel))) return std::move(*spare);
  return state_->lower(kernel).graph;
}

ir::Function Program::prepare(std::string_view kernel, const Variant& variant) const {
  if (auto spare = state_->spare_function.take({std::string(kernel), variant})) return std::move(*spare);
  ir::Graph lowered = graph(kernel);
  lowered.function.local_bytes += variant.stack_bytes;
  ir::Function function = compiler::prepare(std::move(lowered), variant.block);
  if (!variant.known_words.empty()) {
    passes::run_optional_pass("known-words", function, [&](ir::Function& code) {
      passes::substitute_known_words(code, variant.known_words);
      passes::simplify(code);
    });
  }
  if (variant.is_resumable) make_resumable(function);
  return function;
}

uint32_t Program::block_state_bytes(std::string_view kernel, const Variant& plain,
                                    bool is_cooperative) const {
  const char* const kind = is_cooperative ? "cooperative state" : "state";
  return std::stoul(user_cache().find_or_make({kind, state_->ptx_digest, kernel, to_key(plain)}, [&] {
    const Compiling compiling(kernel);
    ir::Function function = prepare(kernel, plain);
    const bool resumes =
        function.waits_for_blocks && (is_cooperative || !looks_back(graph(kernel), plain.block));
    const uint32_t bytes = resumes ? make_resumable(function) : 0;
    Variant made = plain;
    made.is_resumable = bytes != 0;
    state_->spare_function.keep({std::string(kernel), made}, std::move(function));
    return std::to_string(bytes);
  }));
}

std::string Program::cached(std::string_view kernel, const Variant& variant, std::string_view target,
                            const std::function<std::string()>& make) const {
  return user_cache().find_or_make({"code", state_->ptx_digest, kernel, to_key(variant), target}, [&] {
    log(LogLevel::Info, "compiling {}, which is not in the cache", kernel);
    const Compiling compiling(kernel);
    return make();
  });
}

}  // namespace anywarp::compiler
