#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "compiler/program.h"
#include "driver/tools/commands.h"
#include "driver/tools/survey.h"
#include "ir/graph.h"
#include "support/demangle.h"
#include "support/os/library.h"
#include "support/printable.h"

namespace anywarp::tools {
namespace {

// The exit statuses.
enum class Verdict { Runs = 0, RunsInPart = 3, DoesNotRun = 4 };

constexpr size_t most_names = 6;

// NVIDIA's other libraries, and other versions of those that we replace.
constexpr std::string_view foreign_libraries[] = {
    "cublas", "cudnn", "cudss",   "cufft",         "cufile",  "curand", "cusolver", "cusparse", "cutensor",
    "nccl",   "npp",   "nvcuvid", "nvidia-encode", "nvinfer", "nvjpeg", "nvoptix",  "nvshmem"};

struct Finding {
  std::string file;
  std::string kind;
  std::string problem;  // With its remedy.

  auto operator<=>(const Finding&) const = default;
};

// "cublas" for libcublas.so.12 and for cublas64_12.dll.
std::string_view stem_of(std::string_view library) {
  if (library.starts_with("lib")) library.remove_prefix(3);
  return library.substr(0, std::min(library.find('.'), library.find("64_")));
}

bool belongs_to(std::string_view function, std::string_view library) {
  const std::string_view stem = stem_of(library);
  const std::string_view prefix = stem.ends_with("cuda")                  ? "cu"
                                  : stem == "nvidia-ml" || stem == "nvml" ? "nvml"
                                                                          : stem.substr(0, stem.find('_'));
  if (function.starts_with("cuFile") || (function.starts_with("cusparseLt")) ||
      (prefix == "cublas" && function.starts_with("cublasLt")))
    return false;
  return function.size() > prefix.size() && function.starts_with(prefix) &&
         std::isupper(static_cast<unsigned char>(function[prefix.size()])) != 0;
}

class Findings {
 public:
  void add_imports(const std::string& file, const container::Linkage& linkage) {
    for (const std::string& library : linkage.libraries) {
      const std::string ours = replacement_for(library);
      uses_cuda_ = uses_cuda_ || !ours.empty() || stem_of(library) == "cudart";
      if (!ours.empty()) {
        add_functions(file, library, os::Library(ours), linkage.functions);
      } else if (std::ranges::any_of(foreign_libraries, [&](std::string_view each) {
                   return stem_of(library).starts_with(each);
                 })) {
        names_[{file, "library",
                "It needs libraries of NVIDIA's that anywarp does not replace. They load, but most of their "
                "work needs "
                "NVIDIA's hardware. Avoid the features that use them."}]
            .push_back(library);
      }
    }
  }

  void add_failure(const std::string& file, const std::string& kernel, const Error& error) {
    const std::string_view message = error.what();
    // Kernels are grouped by what follows the instruction that the message quotes.
    const size_t reason = kernel.empty() ? std::string_view::npos : message.find("`: ");
    const char* const kind = !kernel.empty()                    ? "kernel"
                             : error.kind() == ErrorKind::NoPtx ? "no PTX"
                                                                : "unreadable";
    std::vector<std::string>& names = names_[{
        file, kind, std::string(reason == std::string_view::npos ? message : message.substr(reason + 3))}];
    if (kernel.empty()) return;
    names.push_back(demangle(kernel));
    ++failed_kernels_;
  }

  Report report(const std::string& path, uint64_t kernels) {
    if (kernels == 0 && names_.empty() && !uses_cuda_) {
      fail(ErrorKind::NotFound,
           "{} holds no CUDA code and imports no CUDA library. If it loads one as it runs, check that "
           "library or its folder.",
           path);
    }
    const auto has = [&](std::string_view kind) {
      return std::ranges::any_of(names_, [&](const auto& each) { return each.first.kind == kind; });
    };
    const bool lacks_all =
        kernels == failed_kernels_ && (has("kernel") || has("no PTX") || has("unreadable"));
    const Verdict verdict = lacks_all || has("missing function") ? Verdict::DoesNotRun
                            : names_.empty()                     ? Verdict::Runs
                                                                 : Verdict::RunsInPart;
    const char* const words = verdict == Verdict::Runs         ? "will run"
                              : verdict == Verdict::RunsInPart ? "will run in part"
                                                               : "will not run";
    Report report = {{},
                     {{"path", path},
                      {"verdict", words},
                      {"kernels", kernels},
                      {"failing_kernels", failed_kernels_},
                      {"findings", Json::array()}},
                     static_cast<int>(verdict)};
    const std::string* last_file = nullptr;
    for (auto& [finding, names] : names_) {
      std::ranges::sort(names);
      report.json["findings"].push_back(
          {{"file", finding.file}, {"kind", finding.kind}, {"problem", finding.problem}, {"names", names}});
      if (last_file == nullptr || *last_file != finding.file) report.text += printable(finding.file) + '\n';
      last_file = &finding.file;
      report.text += fmt::format("  {}\n", printable(finding.problem, true));
      for (const std::string& name : std::span(names).first(std::min(names.size(), most_names)))
        report.text += fmt::format("    {:.150}\n", printable(name));
      if (names.size() > most_names)
        report.text += fmt::format("    and {} more; see --json\n", names.size() - most_names);
    }
    report.text += fmt::format(
        "{} {}{}. {} of its {} kernels can run; any that it builds or unpacks as it runs were not seen.\n",
        printable(path), words,
        verdict == Verdict::RunsInPart ? ": it fails only where it uses one of the above" : "",
        kernels - failed_kernels_, kernels);
    return report;
  }

 private:
  void add_functions(const std::string& file, const std::string& name, const os::Library& library,
                     const std::vector<std::string>& functions) {
    const auto* const list = static_cast<const char*>(library.symbol("anywarp_absent_functions"));
    const std::string_view absent = list != nullptr ? list : "";
    for (const std::string& function : functions) {
      if (!belongs_to(function, name)) continue;
      if (library.symbol(function.c_str()) == nullptr) {
        names_[{file, "missing function",
                fmt::format("It cannot be loaded, since our {} lacks functions that it imports. Use a build "
                            "for CUDA 12 or 13.0.",
                            name)}]
            .push_back(function);
      } else if (absent.contains(' ' + function + ' ')) {
        names_[{file, "absent function",
                fmt::format("It imports functions of {} that only report that they are not supported. Avoid "
                            "the features that call them.",
                            name)}]
            .push_back(function);
      }
    }
  }

  std::map<Finding, std::vector<std::string>> names_;
  uint64_t failed_kernels_ = 0;
  bool uses_cuda_ = false;
};

}  // namespace

Report check(const std::string& path) {
  Findings findings;
  const uint64_t kernels = survey(path, {.host_file = std::bind_front(&Findings::add_imports, &findings),
                                         .kernel = [](const compiler::Program& program,
                                                      const std::string& kernel) { program.graph(kernel); },
                                         .failure = std::bind_front(&Findings::add_failure, &findings)});
  return findings.report(path, kernels);
}

}  // namespace anywarp::tools
