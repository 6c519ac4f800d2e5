#include "compiler/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "support/bits.h"
#include "support/error.h"
#include "support/os/private_file.h"
#include "support/os/process.h"
#include "support/path.h"
#include "support/settings.h"

// An entry is FOLDER/SHELF/NAME, where NAME is the key's digest in hexadecimal. It holds the value, then a
// digest of the name and the value. It is written under another name and renamed; nothing is synced, since
// the digest exposes what a power cut tears.

namespace anywarp::compiler {
namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;

constexpr size_t digest_bytes = sizeof(XXH128_canonical_t);

constexpr uint64_t disk_block_bytes = 4096;

// Each shelf keeps to its share of the limit, so a store looks at few files and processes share no counter.
constexpr unsigned shelf_count = 64;

// A hit refreshes an entry's date no more often than this, and a draft this old was left by a kill.
constexpr std::chrono::hours a_while{1};

bool is_named_like_an_entry(std::string_view name) {
  return name.substr(0, name.find('.')).size() == 2 * digest_bytes &&
         name.find_first_not_of("0123456789abcdef") == name.find('.');
}

void mark_used(const fs::path& entry) {
  std::error_code ignored;
  if (fs::last_write_time(entry, ignored) < Clock::now() - a_while) {
    fs::last_write_time(entry, Clock::now(), ignored);
  }
}

// Others may be trimming too, so any file can vanish under us. Files that are not ours are left alone.
Cache::Contents trim(const fs::path& shelf, uint64_t limit_bytes) {
  struct File {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code failed;
  std::error_code gone;
  for (fs::directory_iterator file(shelf, failed), end; !failed && file != end; file.increment(failed)) {
    if (!is_named_like_an_entry(from_path(file->path().filename()))) continue;
    const uint64_t bytes = file->file_size(gone);
    if (gone) continue;
    const fs::file_time_type used = file->last_write_time(gone);
    if (gone) continue;
    if (!file->path().has_extension()) {
      files.push_back({used, align_up(bytes, disk_block_bytes), file->path()});
    } else if (used < Clock::now() - a_while) {
      fs::remove(file->path(), gone);
    }
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uint64_t total = 0;
  Cache::Contents kept;
  for (const File& file : files) {
    total += file.bytes;
    if (total > limit_bytes && (fs::remove(file.path, gone) || !gone)) continue;
    ++kept.entries;
    kept.bytes += file.bytes;
  }
  return kept;
}

// The time is there because containers and machines that share a folder repeat each other's process ids.
std::string draft_suffix() {
  return fmt::format(".{:x}-{:x}-{:x}", os::process_id(), os::thread_handle(),
                     std::chrono::system_clock::now().time_since_epoch().count());
}

std::string settings_that_change_code() {
  std::string text = fmt::format("{} {} {}", settings().exact_math, settings().checks_memory(),
                                 settings().compute_capability);
  for (const std::string& name : settings().debug) text += "," + name;
  return text;
}

std::string user_folder() {
  // Made absolute at once, since the program may change its working folder later.
  std::error_code ignored;
  if (!settings().cache_folder.empty())
    return from_path(fs::absolute(to_path(settings().cache_folder), ignored));
  const std::string parent = os::user_cache_folder();
  return parent.empty() ? parent : from_path(to_path(parent) / "anywarp");
}

}  // namespace

std::string digest(std::initializer_list<std::string_view> parts) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (const std::string_view part : parts) {
    const uint64_t size = part.size();
    XXH3_128bits_update(&state, &size, sizeof size);
    XXH3_128bits_update(&state, part.data(), part.size());
  }
  XXH128_canonical_t result;
  XXH128_canonicalFromHash(&result, XXH3_128bits_digest(&state));
  return {std::begin(result.digest), std::end(result.digest)};
}

Cache::Cache(std::string folder, uint64_t limit_bytes)
    : folder_(std::move(folder)),
      shelf_bytes_(limit_bytes / shelf_count),
      build_id_(os::own_build_id()),
      settings_(settings_that_change_code()) {}

std::string Cache::entry_name(Key key) const {
  std::string name;
  for (const uint8_t byte : digest({build_id_, settings_, digest(key)})) name += fmt::format("{:02x}", byte);
  return name;
}

std::string Cache::shelf_of(std::string_view entry) const {
  const unsigned first_byte = std::stoul(std::string(entry.substr(0, 2)), nullptr, 16);
  return fmt::format("{}/{:02x}", folder_, first_byte % shelf_count);
}

std::optional<std::string> Cache::find(Key key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = entry_name(key);
  const std::string path = shelf_of(name) + "/" + name;
  std::optional<std::string> entry = os::read_private_file(path, shelf_bytes_);
  if (!entry || entry->size() < digest_bytes) return std::nullopt;
  const size_t size = entry->size() - digest_bytes;
  if (!entry->ends_with(digest({name, std::string_view(*entry).substr(0, size)}))) return std::nullopt;
  entry->resize(size);
  mark_used(to_path(path));
  return entry;
}

void Cache::store_or_throw(Key key, std::string_view value) const {
  if (folder_.empty()) fail(ErrorKind::System, "this user has no home folder");
  if (build_id_.empty()) fail(ErrorKind::System, "anywarp was linked without a build id");
  const uint64_t bytes = align_up<uint64_t>(value.size() + digest_bytes, disk_block_bytes);
  if (bytes > shelf_bytes_) {
    log(LogLevel::Warning, "a result of {} bytes is too large for the kernel cache.", value.size());
    return;
  }

  const std::string name = entry_name(key);
  const std::string shelf = shelf_of(name);
  const std::string path = shelf + "/" + name;
  const std::string draft = path + draft_suffix();
  os::create_private_folders(shelf);
  std::error_code error;
  std::error_code missing;
  try {
    os::create_private_file(draft, {value, digest({name, value})});
    // A file system's own dates are too coarse to tell which entry is the newest.
    fs::last_write_time(to_path(draft), Clock::now(), error);
    fs::rename(to_path(draft), to_path(path), error);
    // Windows cannot replace an entry that is being read, and that one will do.
    if (error && !fs::is_regular_file(to_path(path), missing)) fail(ErrorKind::System, "{}", error.message());
    if (error) fs::remove(to_path(draft), error);
  } catch (const Error&) {
    fs::remove(to_path(draft), error);
    throw;
  }
  trim(to_path(shelf), shelf_bytes_);
}

void Cache::store(Key key, std::string_view value) {
  try {
    store_or_throw(key, value);
  } catch (const Error& error) {
    if (has_reported_.exchange(true)) return;
    log(LogLevel::Error,
        "cannot write the kernel cache{}{}: {}. Kernels will be compiled on every run.\n"
        "         Set ANYWARP_CACHE to a folder that you can write to.",
        folder_.empty() ? "" : " in ", folder_, error.what());
  }
}

Cache::Contents Cache::trim_to(uint64_t limit_bytes) const {
  Contents all;
  for (unsigned shelf = 0; shelf < shelf_count && !folder_.empty(); ++shelf) {
    const Contents kept = trim(to_path(shelf_of(fmt::format("{:02x}", shelf))), limit_bytes / shelf_count);
    all.entries += kept.entries;
    all.bytes += kept.bytes;
  }
  return all;
}

std::string Cache::find_or_make(Key key, const std::function<std::string()>& make) {
  if (std::optional<std::string> found = find(key)) return std::move(*found);
  std::string value = make();
  store(key, value);
  return value;
}

Cache& user_cache() {
  // Never destroyed: NVIDIA's runtime calls the driver after our static destructors have run.
  static auto* const instance = new Cache(user_folder(), settings().cache_mib << 20);
  return *instance;
}

}  // namespace anywarp::compiler
