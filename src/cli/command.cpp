#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <optional>

#include "cli/cache_report.h"
#include "cli/driver_tools.h"
#include "cli/launcher.h"
#include "cli/run.h"
#include "support/error.h"
#include "support/os/environment.h"
#include "support/os/streams.h"
#include "support/path.h"
#include "support/settings.h"

namespace anywarp::cli {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;

constexpr const char* device_help =
    "cpu, vulkan, vulkan:N, interpreter:LANES, native, part of a name, or a comma list\n"
    "Default: $ANYWARP_DEVICE, else every usable GPU, else the CPU";

const std::map<std::string, tools::Form> forms = {{"ptx", tools::Form::Ptx},
                                                  {"ir", tools::Form::Ir},
                                                  {"spirv", tools::Form::Spirv},
                                                  {"llvm", tools::Form::LlvmIr},
                                                  {"asm", tools::Form::Assembly}};

struct Options {
  std::string device;
  std::string input;
  std::string output;
  std::string kernel;
  std::string target;
  std::string form = "ir";
  std::optional<Dim3> block;
  bool lists_kernels = false;
  bool profiles = false;
  bool traces = false;
  bool checks_memory = false;
  bool as_json = false;
  bool clears = false;
  std::string described;
  std::vector<Dim3> blocks;
  double minutes = 0;
};

// An unset shell variable would otherwise pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

CLI::Option* add_text(CLI::App& command, const char* names, std::string& into, const char* type,
                      const char* help) {
  return command.add_option(names, into, help)->type_name(type)->check(refuse_empty);
}

Dim3 parse_block(const std::string& text) {
  Dim3 block;
  const char* next = text.c_str();
  for (uint32_t* size : {&block.x, &block.y, &block.z}) {
    const auto [stop, error] = std::from_chars(next, text.c_str() + text.size(), *size);
    if (error == std::errc() && *stop == '\0') return block;
    if (error != std::errc() || *stop != ',') break;
    next = stop + 1;
  }
  throw CLI::ValidationError("--block", fmt::format("\"{}\" is not a shape such as 256 or 16,16", text));
}

void add_json(CLI::App& command, Options& options) {
  command.add_flag("--json", options.as_json, "Give reports as JSON");
}

void add_path(CLI::App& command, Options& options) {
  add_text(command, "PATH", options.input, "", "A program, a library, PTX, or a folder of them")->required();
}

void add_kernel(CLI::App& command, Options& options) {
  add_text(command, "-k,--kernel", options.kernel, "NAME",
           "Its plain or mangled name. Default: every kernel");
}

CLI::App* add_run(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("run", "Run a CUDA program");
  CLI::Option* device = add_text(*command, "-d,--device", options.device, "DEVICE", device_help);
  command->add_flag("--profile", options.profiles,
                    "Print where the time went, and write a timeline in this folder");
  command->add_flag("--trace", options.traces,
                    "Log each CUDA call, and save the PTX of its kernels in this folder");
  command
      ->add_flag("--memcheck", options.checks_memory,
                 "Report the first bad access of a kernel. Runs slowly, on the CPU")
      ->excludes(device);
  add_json(*command, options);
  // For the help alone: the parser never sees the program's arguments.
  command->add_option("PROGRAM", "The program, then its arguments");
  command->footer("Example: anywarp run --device cpu -- ./app input.dat");
  return command;
}

void add_devices(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("devices", "List this machine's devices");
  add_text(*command, "--describe", options.described, "DEVICE",
           "Print one device as JSON, for `compile --target`");
  add_json(*command, options);
}

void add_check(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("check", "Say whether a program will run, without running it");
  add_path(*command, options);
  add_json(*command, options);
  command->footer("Exit status: 0 if it will run, 3 if part of it will not, 4 if it will not run at all.");
}

void add_selftest(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("selftest", "Check that a device computes rightly");
  add_text(*command, "-d,--device", options.device, "DEVICE", device_help);
  command
      ->add_option(
          "--minutes", options.minutes,
          "Go on this long, under load and over most of the memory, to find faulty or overclocked cards")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  add_json(*command, options);
  command->footer("Exit status: 0 if every result is right, 3 if not.");
}

void add_precompile(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("precompile", "Compile a program's kernels into the cache");
  add_path(*command, options);
  add_text(*command, "-d,--device", options.device, "DEVICE", device_help);
  add_kernel(*command, options);
  command
      ->add_option_function<std::vector<std::string>>(
          "-b,--block",
          [&](const auto& texts) {
            std::ranges::transform(texts, std::back_inserter(options.blocks), parse_block);
          },
          "A block shape that the program launches; may be repeated. Default: what each kernel asks for, or "
          "256")
      ->allow_extra_args(false)
      ->type_name("X[,Y[,Z]]");
  add_json(*command, options);
  command->footer("It may be interrupted. Run it again to go on.");
}

void add_cache(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("cache", "Show the kernel cache");
  command->add_flag("--clear", options.clears, "Empty it first");
  add_json(*command, options);
}

void add_compile(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("compile", "Show the code that a kernel becomes");
  add_text(*command, "FILE", options.input, "", "PTX, a cubin, a fatbin, or a program, library or object")
      ->required();
  add_kernel(*command, options);
  CLI::Option* emit = command->add_option("-e,--emit", options.form, "What to make. Default: ir")
                          ->check(CLI::IsMember(forms))
                          ->type_name("FORM");
  command->add_flag("-l,--list", options.lists_kernels, "List the kernels instead")->excludes(emit);
  command
      ->add_option_function<std::string>(
          "-b,--block", [&](const std::string& text) { options.block = parse_block(text); },
          "The block's shape. Default: 256, or what the kernel asks for")
      ->type_name("X[,Y[,Z]]");
  CLI::Option* device =
      add_text(*command, "-d,--device", options.device, "DEVICE", "A device of this machine");
  add_text(*command, "-t,--target", options.target, "TARGET",
           "An absent device: a name such as navi21 or haswell, or a file from `devices --describe`")
      ->excludes(device);
  add_text(*command, "-o,--output", options.output, "FILE", "Where to write. Default: standard output");
  command->footer("Example: anywarp compile ./app --kernel blur --block 16,16 --emit asm");
}

// Where the program's own arguments start in `anywarp run ...`: after "--", or at the first word that is
// neither an option nor its value. CLI11 would reinterpret some of them, such as "[a,b]".
int start_of_program(const CLI::App& command, int count, char** arguments) {
  for (int index = 2; index < count; ++index) {
    const std::string word = arguments[index];
    if (word == "--") return index + 1;
    if (!word.starts_with('-')) return index;
    const CLI::Option* option = command.get_option_no_throw(word);
    if (option != nullptr) index += option->get_items_expected_min();
  }
  return count;
}

void refuse_bad_settings() {
  std::string message;
  for (const std::string& problem : settings().problems)
    message += (message.empty() ? "" : "\n         ") + problem;
  if (!message.empty()) throw Error(ErrorKind::InvalidValue, message);
}

bool compile(const Options& options) {
  return driver_tools().compile(
      {.input = options.input.c_str(),
       .output = options.output.c_str(),
       .kernel = options.kernel.c_str(),
       .device = options.device.c_str(),
       .target = options.target.c_str(),
       .block = options.block ? &*options.block : nullptr,
       .form = options.lists_kernels ? tools::Form::KernelList : forms.at(options.form)});
}

// The driver reads these, in this process or in the program.
void apply_to_settings(const Options& options) {
  const auto here = [] { return from_path(std::filesystem::current_path()); };
  if (!options.device.empty()) os::set_environment("ANYWARP_DEVICE", options.device);
  if (options.checks_memory) os::set_environment("ANYWARP_DEVICE", "memcheck");
  if (options.profiles) os::set_environment("ANYWARP_PROFILE", here());
  if (options.traces) os::set_environment("ANYWARP_TRACE", here());
  if (options.as_json) os::set_environment("ANYWARP_JSON", "1");
}

int run_tool(std::string_view name, const Options& options) {
  if (name == "compile") return compile(options) ? 0 : failed;
  if (name == "cache") return os::write_output(cache_report(options.clears, options.as_json)) ? 0 : failed;
  const tools::Table& tools = driver_tools();
  if (name == "check") return tools.check(options.input.c_str(), options.as_json);
  if (name == "selftest") return tools.selftest(60 * options.minutes, options.as_json);
  if (name == "precompile")
    return tools.precompile({options.input.c_str(), options.kernel.c_str(), options.blocks}, options.as_json);
  if (options.described.empty()) return tools.list_devices(options.as_json);
  return tools.describe_device(options.described.c_str()) ? 0 : failed;
}

int parse_and_run(int count, char** arguments, bool is_run) {
  CLI::App app("Runs unmodified CUDA programs on any Vulkan GPU, or on the CPU.", "anywarp");
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  app.set_version_flag("--version", "anywarp " ANYWARP_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  const CLI::App* run_options = add_run(app, options);
  for (const auto add : {add_devices, add_check, add_selftest, add_precompile, add_cache, add_compile})
    add(app, options);

  const int program = is_run ? start_of_program(*run_options, count, arguments) : count;
  try {
    app.parse(is_run && arguments[program - 1] == std::string_view("--") ? program - 1 : program, arguments);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    if (run_options->parsed() && program == count) throw CLI::RequiredError("PROGRAM");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    write_log_line(fmt::format("{}. See `anywarp {}--help`.", error.what(), command));
    return is_run ? run_refused : misused;
  }

  const std::string name = app.get_subcommands()[0]->get_name();
  if (name != "compile") apply_to_settings(options);
  refuse_bad_settings();
  return is_run ? run(arguments + program) : run_tool(name, options);
}

}  // namespace

int run_command(int count, char** arguments) {
  const bool is_run = count > 1 && arguments[1] == std::string_view("run");
  try {
    return parse_and_run(count, arguments, is_run);
  } catch (const std::exception& error) {
    write_log_line(error.what());
    return is_run ? run_refused : failed;
  }
}

}  // namespace anywarp::cli
