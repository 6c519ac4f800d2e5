#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <map>

#include "compiler/compiling.h"
#include "compiler/program.h"
#include "device/catalog.h"
#include "driver/tools/commands.h"
#include "driver/tools/selftest/references.h"
#include "support/error.h"
#include "support/os/process.h"
#include "support/printable.h"
#include "support/progress.h"
#include "support/settings.h"

namespace anywarp::selftest {
namespace {

using Clock = std::chrono::steady_clock;
using device::Address;

constexpr uint32_t blocks = 128;
constexpr size_t threads = size_t{blocks} * block_threads;
constexpr uint64_t chunk_bytes = 64 << 20;
constexpr uint64_t copied_bytes = 4 << 20;
// A long test repeats each kernel this often for one reference, so that the device works harder than the
// host.
constexpr int long_repeats = 20;

constexpr struct {
  const char* name;
  const char* text;
} modules[] = {
#include "selftest_modules.inc"
};

class Memory {
 public:
  Memory(device::Device& device, uint64_t bytes)
      : address(device.allocate(bytes, device::MemoryKind::Device)), device_(device) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { device_.free(address); }

  Word* words() const { return reinterpret_cast<Word*>(address); }

  const Address address;

 private:
  device::Device& device_;
};

struct Outcome {
  uint64_t results = 0;
  uint64_t wrong = 0;
  std::string first;  // What went wrong first.
};

class Trial {
 public:
  Trial(device::Device& device, uint64_t memory_bytes) : device_(device) {
    try {
      while (chunks_.size() * chunk_bytes < memory_bytes) chunks_.emplace_back(device, chunk_bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::OutOfMemory || chunks_.empty()) throw;  // Other programs have the rest.
    }
  }

  // Returns false if the device has stopped working.
  bool run_round(Word seed, int repeats, const std::function<void(const char*)>& starting) {
    const char* current = "memory";
    try {
      // The pattern stays in memory while everything else runs.
      for_chunks(seed, [&](Arguments arguments) { launch("write_pattern", arguments); });
      for (const Check& check : checks()) {
        starting(current = check.kernel);
        std::vector<Word> expected(threads);
        check.expect(seed, expected);
        for (int repeat = 0; repeat < repeats; ++repeat)
          compare(check.kernel, launch(check.kernel, {.seed = seed}), expected, check.error);
      }
      starting(current = "memory");
      for_chunks(seed, [&](Arguments arguments) {
        compare("memory", launch("read_pattern", arguments), std::vector<Word>(threads));
      });
      current = "copies";
      check_copies(~seed);
      return true;
    } catch (const Error& error) {
      note_wrong(outcomes[current], error.what());
      return false;
    }
  }

  uint64_t memory_bytes() const { return chunks_.size() * chunk_bytes; }

  std::map<std::string, Outcome> outcomes;

 private:
  template <typename Visit>
  void for_chunks(Word seed, const Visit& visit) {
    for (const Memory& chunk : chunks_)
      visit(Arguments{nullptr, seed += chunk_bytes, chunk.words(), chunk_bytes / sizeof(Word)});
  }

  std::vector<Word> download(Address address, size_t count) {
    std::vector<Word> words(count);
    queue_->copy({reinterpret_cast<Address>(words.data()), address, count * sizeof(Word)});
    queue_->finish();
    return words;
  }

  std::vector<Word> launch(const std::string& kernel, Arguments arguments) {
    std::unique_ptr<device::Executable>& executable = executables_[kernel];
    if (!executable) executable = device_.compile(program_, kernel, {{block_threads}});
    arguments.results = results_.words();
    queue_->fill({.destination = results_.address, .row_bytes = threads * sizeof(Word)});
    queue_->launch({executable.get(), {blocks}, 0, std::as_bytes(std::span(&arguments, 1))});
    return download(results_.address, threads);
  }

  void check_copies(Word seed) {
    std::vector<Word> words(copied_bytes / sizeof(Word));
    for (size_t index = 0; index < words.size(); ++index) words[index] = random(seed, index);
    const Address first = chunks_.front().address;
    queue_->copy({first, reinterpret_cast<Address>(words.data()), copied_bytes});
    queue_->copy({first + copied_bytes, first, copied_bytes});
    compare("copies", download(first + copied_bytes, words.size()), words);
  }

  static void note_wrong(Outcome& outcome, const std::string& what) {
    if (outcome.wrong++ == 0) outcome.first = what;
  }

  void compare(const char* name, const std::vector<Word>& actual, const std::vector<Word>& expected,
               double error = 0) {
    Outcome& outcome = outcomes[name];
    outcome.results += actual.size();
    for (size_t index = 0; index < actual.size(); ++index) {
      const double wanted = std::bit_cast<float>(low(expected[index]));
      const bool is_close = error != 0 && std::abs(std::bit_cast<float>(low(actual[index])) - wanted) <=
                                              error * std::max(std::abs(wanted), 1.0);
      if (actual[index] == expected[index] || is_close) continue;
      note_wrong(outcome, outcome.wrong != 0 ? ""
                                             : fmt::format("result {} is {:#x}, and should be {:#x}", index,
                                                           actual[index], expected[index]));
    }
  }

  device::Device& device_;
  const compiler::Program program_{modules[0].text, modules[0].name};
  const Memory results_{device_, threads * sizeof(Word)};
  std::deque<Memory> chunks_;
  std::map<std::string, std::unique_ptr<device::Executable>> executables_;
  std::unique_ptr<device::Queue> queue_ = device_.make_queue();
};

// A long test takes most of a GPU's memory. Any other device's is the system's own.
uint64_t memory_to_test(const device::Properties& properties, bool is_long) {
  const auto is_this_gpu = [&](const device::Candidate& each) {
    return each.is_gpu && each.id == properties.id;
  };
  if (!is_long) return chunk_bytes;
  return !properties.shares_host_memory && std::ranges::any_of(device::list_devices(), is_this_gpu)
             ? properties.memory_bytes / 5 * 4
             : 8 * chunk_bytes;
}

Json test_device(device::Device& device, double seconds) {
  const device::Properties& properties = device.properties();
  Trial trial(device, memory_to_test(properties, seconds > 0));
  Progress progress;
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  double steps = 0;
  const auto starting = [&](const char* name) {
    progress.show(seconds > 0 ? elapsed() / seconds : steps++ / static_cast<double>(checks().size()), name);
  };
  uint64_t rounds = 0;
  while (trial.run_round(random(rounds++, 0), seconds > 0 ? long_repeats : 1, starting) &&
         elapsed() < seconds) {
  }
  Json result = {{"id", properties.id},
                 {"name", properties.name},
                 {"driver", properties.driver},
                 {"memory_mib", properties.memory_bytes >> 20},
                 {"tested_mib", trial.memory_bytes() >> 20},
                 {"rounds", rounds},
                 {"seconds", elapsed()},
                 {"checks", Json::array()}};
  for (const auto& [name, outcome] : trial.outcomes)
    result["checks"].push_back({{"name", name},
                                {"results", outcome.results},
                                {"wrong", outcome.wrong},
                                {"first_fault", outcome.first}});
  return result;
}

std::string text_of(const Json& device) {
  std::string text = fmt::format("\n{}: {}\n", device["id"].get<std::string>(),
                                 printable(device["name"].get<std::string>()));
  if (const std::string driver = device["driver"]; !driver.empty())
    text += fmt::format("Driver: {}\n", printable(driver));
  text += fmt::format("{} of {} MiB tested; {} rounds in {:.1f} s\n", device["tested_mib"].dump(),
                      device["memory_mib"].dump(), device["rounds"].dump(), device["seconds"].get<double>());
  for (const Json& check : device["checks"]) {
    const std::string fault = fmt::format("FAILED  {} wrong; {}", check["wrong"].dump(),
                                          printable(check["first_fault"].get<std::string>()));
    text += fmt::format("  {:<20} {:>11} results  {}\n", check["name"].get<std::string>(),
                        check["results"].dump(), check["wrong"] == 0 ? "ok" : fault);
  }
  return text;
}

}  // namespace
}  // namespace anywarp::selftest

namespace anywarp::tools {

Report selftest(double seconds) {
  compiler::Compiling::keep_quiet();
  Report report = {fmt::format("anywarp {} on {}, {}{}\n", ANYWARP_VERSION, os::system_name(),
                               os::processor_name(), settings().exact_math ? ", with exact maths" : ""),
                   {{"version", ANYWARP_VERSION},
                    {"system", os::system_name()},
                    {"processor", os::processor_name()},
                    {"exact_math", settings().exact_math}}};
  bool has_passed = true;
  for (const auto& device : device::open_devices(settings().device)) {
    const Json result = selftest::test_device(*device, seconds);
    has_passed = has_passed &&
                 std::ranges::all_of(result["checks"], [](const Json& check) { return check["wrong"] == 0; });
    report.text += selftest::text_of(result);
    report.json["devices"].push_back(result);
  }
  report.json["passed"] = has_passed;
  report.status = has_passed ? 0 : 3;
  report.text += has_passed ? "\nPassed.\n"
                            : "\nFAILED. Do not trust this device's results. If the faults differ between "
                              "runs, check its clocks and cooling.\n"
                              "If they repeat, update its driver, and report them with this text.\n";
  return report;
}

}  // namespace anywarp::tools
