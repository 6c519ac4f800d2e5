#include <algorithm>
#include <chrono>
#include <optional>
#include <span>
#include <utility>

#include "compiler/pipeline.h"
#include "compiler/program.h"
#include "container/image.h"
#include "driver/tools/commands.h"
#include "driver/tools/kernel_choice.h"
#include "driver/tools/target.h"
#include "ir/text.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/file.h"
#include "support/path.h"
#include "support/settings.h"

namespace anywarp::tools {
namespace {

std::string listed(const std::string& kernel) {
  const std::string plain = demangle(kernel);
  return plain == kernel ? kernel : fmt::format("{}\t{}", kernel, plain);
}

std::string some_of(const std::vector<std::string>& kernels) {
  constexpr size_t most = 10;
  std::string text;
  for (const std::string& kernel : std::span(kernels).first(std::min(most, kernels.size()))) {
    text += "\n           " + listed(kernel);
  }
  if (kernels.size() > most)
    text += fmt::format("\n           and {} more; see --list.", kernels.size() - most);
  return text;
}

Dim3 block_for(const std::string& kernel, const lower::KernelLayout& layout, const Dim3* asked) {
  if (asked == nullptr) return layout.likely_block();
  const auto text = [](Dim3 block) { return fmt::format("{},{},{}", block.x, block.y, block.z); };
  if (layout.required_block && *asked != *layout.required_block) {
    fail(ErrorKind::InvalidValue, "kernel {} needs --block {}.", demangle(kernel),
         text(*layout.required_block));
  }
  if (!suits(layout, *asked)) {
    fail(ErrorKind::InvalidValue, "--block {} does not suit kernel {}. Use 1 to {} threads, at most {} deep.",
         text(*asked), demangle(kernel), layout.max_threads, deepest_block);
  }
  return *asked;
}

// Nothing for the IR that all targets share.
std::optional<Target> target_of(const CompileRequest& request) {
  if (*request.target != '\0') return absent_target(request.target);
  if (*request.device != '\0') return present_target(request.device);
  if (request.form == Form::Spirv) return present_target("vulkan");
  if (request.form == Form::LlvmIr || request.form == Form::Assembly) return present_target("cpu");
  return std::nullopt;
}

class Compilation {
 public:
  explicit Compilation(const CompileRequest& request) : request_(request), target_(target_of(request)) {}

  void add(const container::Image& image) {
    std::vector<std::string> objects;
    try {
      objects = image.ptx_objects(settings().compute_capability, request_.kernel);
    } catch (const Error& error) {
      // nvcc adds a module with no PTX and no kernel to every program, so this matters only if all are so.
      if (error.kind() != ErrorKind::NoPtx) throw;
      no_ptx_ = error;
    }
    if (!objects.empty()) add(std::move(objects), image.origin());
  }

  std::string finish() {
    if (!has_ptx_ && no_ptx_) throw Error(*no_ptx_);
    if (!has_ptx_) {
      fail(ErrorKind::NotFound, "{} holds no CUDA code. Its kernels may be in a library that it loads.",
           request_.input);
    }
    if (wants_all_ptx()) return std::move(output_);
    if (chosen_.empty() && others_.empty())
      fail(ErrorKind::NotFound, "the PTX of {} has no kernel.", request_.input);
    if (chosen_.empty()) {
      fail(ErrorKind::NotFound, "the PTX of {} has no kernel \"{}\". It has:{}", request_.input,
           request_.kernel, some_of(others_));
    }
    if (request_.form == Form::Spirv && chosen_.size() > 1) {
      fail(ErrorKind::InvalidValue, "a SPIR-V file holds one kernel. Choose with --kernel from:{}",
           some_of(chosen_));
    }
    return std::move(output_);
  }

 private:
  // PTX that we cannot parse must be printable too, since our messages cite its lines.
  bool wants_all_ptx() const { return request_.form == Form::Ptx && *request_.kernel == '\0'; }

  void add(std::vector<std::string> objects, const std::string& origin) {
    has_ptx_ = true;
    std::string unprinted;
    if (request_.form == Form::Ptx) {
      for (const std::string& ptx : objects) unprinted += ptx;
    }
    if (wants_all_ptx()) {
      output_ += unprinted;
      return;
    }
    const compiler::Program program(std::move(objects), origin);
    for (const std::string& kernel : program.kernel_names()) {
      if (!is_called(kernel, request_.kernel)) {
        others_.push_back(kernel);
        continue;
      }
      if (request_.form == Form::Spirv && !chosen_.empty()) {
        // A template's instance recurs in each module that uses it. Any other second kernel is refused later.
        if (kernel != chosen_.front()) chosen_.push_back(kernel);
        continue;
      }
      chosen_.push_back(kernel);
      output_ += request_.form == Form::Ptx ? std::exchange(unprinted, "") : code_of(program, kernel);
    }
  }

  std::string code_of(const compiler::Program& program, const std::string& kernel) const {
    if (request_.form == Form::KernelList) return listed(kernel) + '\n';
    const auto start = std::chrono::steady_clock::now();
    const Dim3 block = block_for(kernel, program.layout(kernel), request_.block);
    ir::Function prepared = compiler::prepare(program.graph(kernel), block);
    std::string code = target_ ? emit(std::move(prepared), *target_, request_.form) : ir::to_text(prepared);
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    log(LogLevel::Info, "{}: the whole translation took {:.2f} ms", kernel, taken.count());
    return code;
  }

  const CompileRequest& request_;
  std::optional<Target> target_;
  std::string output_;
  std::vector<std::string> chosen_;
  std::vector<std::string> others_;
  bool has_ptx_ = false;
  std::optional<Error> no_ptx_;
};

}  // namespace

std::string compile(const CompileRequest& request) {
  const bool has_output = *request.output != '\0';
  if (request.form == Form::Spirv && !has_output)
    fail(ErrorKind::InvalidValue, "SPIR-V is binary. Add --output FILE.");
  for (const char* input : {request.input, request.target}) {
    std::error_code missing;
    if (std::filesystem::equivalent(to_path(input), to_path(request.output), missing)) {
      fail(ErrorKind::InvalidValue, "--output would overwrite the input {}. Name another file.", input);
    }
  }

  const std::string file = read_file(request.input);
  Compilation compilation(request);
  for (const container::Image& image : container::Image::all_in_file(file, request.input))
    compilation.add(image);
  std::string result = compilation.finish();
  if (!has_output) return result;
  write_file(request.output, result);
  return {};
}

}  // namespace anywarp::tools
