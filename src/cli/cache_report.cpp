#include "cli/cache_report.h"

#include "compiler/cache.h"
#include "support/error.h"
#include "support/json.h"
#include "support/printable.h"
#include "support/settings.h"

namespace anywarp::cli {

std::string cache_report(bool clears, bool as_json) {
  const compiler::Cache& cache = compiler::user_cache();
  if (cache.folder().empty())
    fail(ErrorKind::NotFound, "this user has no home folder, and so no cache. Set ANYWARP_CACHE.");
  const auto [entries, bytes] = cache.trim_to(clears ? 0 : UINT64_MAX);
  if (clears && entries != 0)
    fail(ErrorKind::System, "cannot remove {} entries from {}. Check its permissions.", entries,
         cache.folder());
  const uint64_t limit = settings().cache_mib;
  if (as_json)
    return json_text(
        {{"folder", cache.folder()}, {"entries", entries}, {"bytes", bytes}, {"limit_bytes", limit << 20}},
        2);
  return fmt::format("{}\n{} entries, {:.1f} MiB of at most {}. ANYWARP_CACHE_MIB sets the limit.\n",
                     printable(cache.folder()), entries, static_cast<double>(bytes) / (1 << 20), limit);
}

}  // namespace anywarp::cli
