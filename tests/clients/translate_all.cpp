// translate_all TARGET FILE [SHARE SHARES]: translates every kernel of a file to SPIR-V, and validates it.
// Each gets a line of its outcome, its milliseconds, its name and any message, with tabs between.

#include <fmt/core.h>
#include <spirv-tools/libspirv.h>

#include <ctime>
#include <set>

#include "compiler/pipeline.h"
#include "compiler/program.h"
#include "container/image.h"
#include "support/error.h"
#include "support/file.h"
#include "target/spirv/spirv.h"

namespace anywarp {
namespace {

std::string problem_in(const std::string& code) {
  static const spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_2);
  spv_diagnostic diagnostic = nullptr;
  spvValidateBinary(context, reinterpret_cast<const uint32_t*>(code.data()), code.size() / 4, &diagnostic);
  std::string problem = diagnostic != nullptr ? diagnostic->error : "";
  spvDiagnosticDestroy(diagnostic);
  return problem;
}

void translate(const compiler::Program& program, const std::string& kernel,
               const spirv::Description& device) {
  const std::clock_t start = std::clock();
  const auto elapsed = [&] { return (std::clock() - start) * 1000 / CLOCKS_PER_SEC; };
  const auto tell = [&](const char* outcome, int64_t milliseconds, std::string_view message) {
    fmt::print("{}\t{}\t{}\t{}\n", outcome, milliseconds, kernel, message.substr(0, message.find('\n')));
    std::fflush(stdout);
  };
  try {
    const Dim3 block = program.layout(kernel).likely_block();
    ir::Function function = program.prepare(kernel, {block});
    const spirv::Interface layout = spirv::legalize(function, device, {spirv::Addressing::Traced});
    const std::string code = spirv::emit(function, layout, device);
    const int64_t milliseconds = elapsed();
    const std::string problem = problem_in(code);
    tell(problem.empty() ? "valid" : "invalid", milliseconds, problem);
  } catch (const Error& error) {
    tell("refused", elapsed(), error.what());
  }
}

void translate_all(const std::vector<std::string>& arguments) {
  const spirv::Description device = spirv::builtin_description(arguments.at(0)).value();
  const std::string file = read_file(arguments.at(1));
  const std::vector<container::Image> images = container::Image::all_in_file(file, arguments[1]);
  const bool is_share = arguments.size() == 4;
  std::set<std::string> seen;
  for (size_t index = is_share ? std::stoul(arguments[2]) : 0; index < images.size();
       index += is_share ? std::stoul(arguments[3]) : 1) {
    try {
      const compiler::Program program(images[index].ptx_objects(86), images[index].origin());
      for (const std::string& kernel : program.kernel_names()) {
        if (seen.insert(kernel).second) translate(program, kernel, device);
      }
    } catch (const Error& error) {
      fmt::print("{}\t0\tmodule {}\t\n", error.kind() == ErrorKind::NoPtx ? "binary" : "refused", index);
    }
  }
}

}  // namespace
}  // namespace anywarp

int main(int count, char** arguments) try {
  anywarp::translate_all({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
