#include "driver/tools/survey.h"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <set>

#include "compiler/program.h"
#include "container/image.h"
#include "support/file.h"
#include "support/os/environment.h"
#include "support/os/process.h"
#include "support/path.h"
#include "support/progress.h"
#include "support/settings.h"
#include "support/thread_pool.h"

namespace anywarp::tools {
namespace {

namespace fs = std::filesystem;

bool may_hold_cuda(const fs::path& file) {
  std::string start(8, '\0');
  std::ifstream stream(file, std::ios::binary);
  // One that cannot be opened is kept, so that it is reported.
  return !stream || file.extension() == ".ptx" ||
         (stream.read(start.data(), std::ssize(start)) && container::is_container(start));
}

class Survey {
 public:
  explicit Survey(const Surveyor& surveyor) : surveyor_(surveyor) {}

  uint64_t run(const std::string& path) {
    std::error_code error;
    const bool is_folder = fs::is_directory(to_path(path), error);
    is_folder ? add_folder(to_path(path)) : visit(path, true);
    for (size_t next = 0; next < files_.size(); ++next) {
      const std::string file = files_[next];
      guarded(file, {}, [&] { visit(file, !is_folder); });
    }
    return kernels_;
  }

 private:
  void add(const fs::path& file) {
    std::error_code missing;
    if (!fs::is_regular_file(file, missing) || !replacement_for(from_path(file.filename())).empty()) return;
    if (!seen_.insert(fs::canonical(file, missing)).second || !may_hold_cuda(file)) return;
    files_.push_back(from_path(file));
    total_bytes_ += static_cast<double>(fs::file_size(file, missing));
  }

  void add_folder(const fs::path& folder) {
    std::error_code error;
    std::set<fs::path> entries;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error))
      entries.insert(*entry);
    if (error)
      surveyor_.failure(
          from_path(folder), {},
          {ErrorKind::System, fmt::format("cannot read {}: {}.", from_path(folder), error.message())});
    for (const fs::path& entry : entries)
      fs::is_directory(fs::symlink_status(entry, error)) ? add_folder(entry) : add(entry);
  }

  // The system's own folders are left out: they hold what every program needs.
  void add_libraries(const std::string& path, const container::Linkage& linkage) {
    std::error_code missing;
    const std::string origin = from_path(fs::canonical(to_path(path), missing).parent_path());
    std::vector<std::string> folders =
        split_list(linkage.search_path + ':' + os::variable("LD_LIBRARY_PATH").value_or(""), ':');
    for (std::string& folder : folders) {
      for (const std::string_view name : {"$ORIGIN", "${ORIGIN}"}) {
        if (folder.starts_with(name)) folder.replace(0, name.size(), origin);
      }
    }
    folders.push_back(origin);
    for (const std::string& library : linkage.libraries) {
      const auto found = std::ranges::find_if(folders, [&](const std::string& folder) {
        return fs::exists(to_path(folder) / to_path(library), missing);
      });
      if (found != folders.end()) add((to_path(*found) / to_path(library)).lexically_normal());
    }
  }

  void visit(const std::string& path, bool follows_libraries) {
    const std::string bytes = read_file(path);
    std::error_code missing;
    if (seen_.insert(fs::canonical(to_path(path), missing)).second)
      total_bytes_ += static_cast<double>(bytes.size());
    const std::vector<container::Image> images = container::Image::all_in_file(bytes, path);
    const container::Linkage linkage = container::linkage_of(bytes, path);
    if (surveyor_.host_file) surveyor_.host_file(path, linkage);
    if (follows_libraries) add_libraries(path, linkage);
    const double share =
        static_cast<double>(bytes.size()) / static_cast<double>(std::max<size_t>(images.size(), 1));
    for (const container::Image& image : images) {
      guarded(path, {}, [&] { visit(path, image, share); });
      done_bytes_ += share;
    }
    if (images.empty()) done_bytes_ += share;
  }

  void visit(const std::string& path, const container::Image& image, double share) {
    std::vector<std::string> objects;
    try {
      objects = image.ptx_objects(settings().compute_capability);
    } catch (const Error& error) {
      // nvcc adds a module with no PTX and no kernel to every program.
      if (error.kind() != ErrorKind::NoPtx || image.has_machine_code()) throw;
      return;
    }
    const compiler::Program program(std::move(objects), image.origin());
    const std::vector<std::string>& names = program.kernel_names();
    parallel_for_in_order(names.size(), [&](uint64_t index) {
      progress_.show((done_bytes_ + share * static_cast<double>(index) / static_cast<double>(names.size())) /
                         total_bytes_,
                     fmt::format("{} kernels, {}", kernels_++, from_path(to_path(path).filename())));
      guarded(path, names[index], [&] { surveyor_.kernel(program, names[index]); });
    });
  }

  template <typename Work>
  void guarded(const std::string& path, const std::string& kernel, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      const std::scoped_lock guard(mutex_);
      surveyor_.failure(path, kernel, error);
    }
  }

  const Surveyor& surveyor_;
  std::vector<std::string> files_;
  std::set<fs::path> seen_;
  double total_bytes_ = 1;
  double done_bytes_ = 0;
  std::atomic<uint64_t> kernels_ = 0;
  std::mutex mutex_;
  Progress progress_;
};

}  // namespace

uint64_t survey(const std::string& path, const Surveyor& surveyor) { return Survey(surveyor).run(path); }

// A file such as libcublas.so.12.9.1.4 has the soname libcublas.so.12.
std::string replacement_for(std::string_view library) {
  const size_t version = library.find(".so.");
  if (version != std::string_view::npos) library = library.substr(0, library.find('.', version + 4));
  const fs::path ours = to_path(os::own_module_path()).replace_filename(to_path(library));
  std::error_code missing;
  if (library.starts_with("lib")) library.remove_prefix(3);
  return (library.starts_with("cu") || library.starts_with("nv")) && fs::is_regular_file(ours, missing)
             ? from_path(ours)
             : "";
}

}  // namespace anywarp::tools
