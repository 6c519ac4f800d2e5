#include "support/profile.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <span>
#include <utility>
#include <vector>

#include "support/demangle.h"
#include "support/error.h"
#include "support/file.h"
#include "support/json.h"
#include "support/os/process.h"
#include "support/os/streams.h"
#include "support/settings.h"

namespace anywarp {
namespace {

using Clock = std::chrono::steady_clock;

// Past this the table stays complete, but the timeline would be too large to open.
constexpr size_t most_events = 500'000;
constexpr size_t most_rows = 30;
constexpr size_t longest_name = 120;

struct Total {
  uint64_t calls = 0;
  Clock::duration time{};
};

using Totals = std::map<std::pair<std::string_view, std::string>, Total>;
using Row = const Totals::value_type*;

struct Event {
  Row row;
  Clock::time_point start;
  Clock::duration length;
  size_t thread;
};

struct Profile {
  std::mutex mutex;
  Totals totals;
  std::vector<Event> events;
  std::map<uint64_t, size_t> threads;
};

Profile& profile() {
  static auto* const instance = new Profile;  // Work may end after static destructors have run.
  return *instance;
}

thread_local constinit ProfiledSpan* innermost = nullptr;

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

std::string table_of(const std::vector<Row>& rows) {
  Clock::duration whole{1};
  std::map<std::string_view, Total> kinds;
  for (const Row row : rows) {
    whole += row->second.time;
    kinds[row->first.first].calls += row->second.calls;
    kinds[row->first.first].time += row->second.time;
  }
  std::string text =
      fmt::format("{:>10} {:>6} {:>8} {:>11}  {:<8} Name\n", "Total ms", "%", "Calls", "Mean us", "Kind");
  const auto add = [&](std::string_view kind, const std::string& name, const Total& total) {
    const double time = microseconds(total.time);
    text += fmt::format("{:10.1f} {:6.1f} {:8} {:11.1f}  {:<8} {:.{}}\n", time / 1000,
                        100 * time / microseconds(whole), total.calls,
                        time / static_cast<double>(total.calls), kind, name, longest_name);
  };
  for (const auto& [kind, total] : kinds) add(kind, "(all)", total);
  text += '\n';
  for (const Row row : std::span(rows).first(std::min(rows.size(), most_rows)))
    add(row->first.first, demangle(row->first.second), row->second);
  return text;
}

// Chrome's trace format, which allows other members beside the events.
Json timeline_of(const std::vector<Row>& rows, const std::vector<Event>& events) {
  std::map<Row, std::string> names;
  Json timeline = {{"totals", Json::array()}, {"traceEvents", Json::array()}};
  for (const Row row : rows) {
    timeline["totals"].push_back({{"kind", row->first.first},
                                  {"name", names[row] = demangle(row->first.second)},
                                  {"calls", row->second.calls},
                                  {"microseconds", microseconds(row->second.time)}});
  }
  for (const Event& event : events) {
    timeline["traceEvents"].push_back({{"name", fmt::format("{:.{}}", names[event.row], longest_name)},
                                       {"cat", event.row->first.first},
                                       {"ph", "X"},
                                       {"ts", microseconds(event.start.time_since_epoch())},
                                       {"dur", microseconds(event.length)},
                                       {"pid", os::process_id()},
                                       {"tid", event.thread}});
  }
  return timeline;
}

}  // namespace

bool is_profiling() { return !settings().profile_folder.empty(); }

ProfiledSpan::ProfiledSpan(const char* kind, std::string_view name) {
  if (!is_profiling()) return;
  kind_ = kind;
  name_ = name;
  outer_ = std::exchange(innermost, this);
  start_ = Clock::now();
}

ProfiledSpan::~ProfiledSpan() {
  if (kind_ == nullptr) return;
  const Clock::duration length = Clock::now() - start_;
  innermost = outer_;
  if (outer_ != nullptr) outer_->inner_ += length;
  Profile& all = profile();
  const std::scoped_lock guard(all.mutex);
  auto& row = *all.totals.try_emplace({kind_, std::move(name_)}).first;
  ++row.second.calls;
  row.second.time += length - inner_;
  const size_t thread = all.threads.try_emplace(os::thread_handle(), all.threads.size() + 1).first->second;
  if (all.events.size() < most_events) all.events.push_back({&row, start_, length, thread});
}

void report_profile() {
  Profile& all = profile();
  const std::scoped_lock guard(all.mutex);
  if (all.totals.empty()) return;
  std::vector<Row> rows;
  for (const auto& row : all.totals) rows.push_back(&row);
  std::ranges::sort(rows, std::greater(), [](Row row) { return row->second.time; });
  const std::string path =
      fmt::format("{}/anywarp-profile-{}.json", settings().profile_folder, os::process_id());
  std::string ending = fmt::format("{} has every row, and a timeline{} for ui.perfetto.dev.", path,
                                   all.events.size() < most_events ? "" : " of the start");
  const Json timeline = timeline_of(rows, all.events);
  try {
    write_file(path, json_text(timeline));
  } catch (const Error& error) {
    ending = error.what();
  }
  if (settings().reports_json) {
    os::write_errors(
        json_text({{"process", os::process_id()}, {"timeline", path}, {"totals", timeline["totals"]}}));
    return;
  }
  write_log_line(fmt::format("profile of process {}\n{}\n{}", os::process_id(), table_of(rows), ending));
}

}  // namespace anywarp
