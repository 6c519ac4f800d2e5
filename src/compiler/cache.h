#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace anywarp::compiler {

// 16 bytes that stand for a list of strings.
std::string digest(std::initializer_list<std::string_view> parts);

// Results kept on disk, a file each. Any number of threads and processes may share a folder, and be killed
// at any moment: an entry is either read back exactly as it was stored, or missing.
class Cache {
 public:
  // All that a result depends on, beside our build and the settings, which the cache adds.
  using Key = std::initializer_list<std::string_view>;

  // Entries that were used least recently are dropped to keep the folder within `limit_bytes`.
  Cache(std::string folder, uint64_t limit_bytes);

  std::optional<std::string> find(Key key) const;

  // Replaces any entry with that key. The first failure is logged; none is thrown.
  void store(Key key, std::string_view value);
  // The same, but throws Error(System) and logs nothing.
  void store_or_throw(Key key, std::string_view value) const;

  // What is stored, else what `make` returns, which is then stored.
  std::string find_or_make(Key key, const std::function<std::string()>& make);

  struct Contents {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };

  // Drops the oldest entries, and gives what is left.
  Contents trim_to(uint64_t limit_bytes) const;

  const std::string& folder() const { return folder_; }

 private:
  std::string entry_name(Key key) const;
  std::string shelf_of(std::string_view entry) const;

  std::string folder_;
  uint64_t shelf_bytes_;
  std::string build_id_;
  std::string settings_;
  std::atomic<bool> has_reported_ = false;
};

// The cache in the folder that ANYWARP_CACHE names, or else in the user's cache folder.
Cache& user_cache();

}  // namespace anywarp::compiler
