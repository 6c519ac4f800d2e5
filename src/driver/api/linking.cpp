// Linking at run time. The "cubin" that it gives is a fatbin of PTX, which every loading function takes.

#include <list>
#include <mutex>

#include "compiler/linker.h"
#include "container/elf.h"
#include "driver/api/compiler_options.h"
#include "driver/handles.h"

using namespace anywarp::driver;

namespace {

class Link : public Handled<Link, CUlinkState, HandleKind::Link> {
 public:
  explicit Link(CompilerOptions options) : options_(options) {}

  // What the bytes hold says how to read them, so `type` matters only where it is refused or ends them early.
  template <typename Read>
  void add(CUjitInputType type, const std::string& name, const Read& read) {
    const std::scoped_lock guard(mutex_);
    options_.report_on([&] {
      if (type < 0 || type >= CU_JIT_NUM_INPUT_TYPES)
        refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUjitInputType.", static_cast<int>(type));
      if (type == CU_JIT_INPUT_NVVM)
        refuse(CUDA_ERROR_NOT_SUPPORTED, "{} is NVVM IR, which anywarp cannot read. Pass PTX.", name);
      const auto contents = read();
      const std::string_view bytes = contents;
      // CuPy calls a cubin PTX, and NVIDIA's driver lets it.
      const bool is_text = type == CU_JIT_INPUT_PTX && !bytes.starts_with(anywarp::container::elf_magic);
      linker_.add(is_text ? bytes.substr(0, bytes.find('\0')) : bytes, name);
      return true;
    });
  }

  // The image lasts as long as this does.
  std::string& complete() {
    const std::scoped_lock guard(mutex_);
    auto [image, report] = options_.report_on([&] { return linker_.complete(); });
    options_.inform(report);
    return images_.emplace_back(std::move(image));
  }

 private:
  std::mutex mutex_;
  CompilerOptions options_;
  anywarp::compiler::Linker linker_;
  std::list<std::string> images_;
};

}  // namespace

CUresult cuLinkCreate_v2(unsigned count, CUjit_option* keys, void** values, CUlinkState* link) {
  return api_result(link, [&] { return Link::create(CompilerOptions(count, keys, values))->handle(); });
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void* data, size_t size, const char* name,
                          unsigned, CUjit_option*, void**) {
  return api_call([&] {
    Link::from(link)->add(type, name != nullptr && *name != '\0' ? name : "the input in memory",
                          [&] { return std::string_view(static_cast<const char*>(required(data)), size); });
  });
}

CUresult cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char* path, unsigned, CUjit_option*,
                          void**) {
  return api_call([&] { Link::from(link)->add(type, required(path), [&] { return read_code_file(path); }); });
}

CUresult cuLinkComplete(CUlinkState link, void** image, size_t* size) {
  return api_result(image, [&] {
    std::string& bytes = Link::from(link)->complete();
    store_if_wanted(size, bytes.size());
    return bytes.data();
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return release_call([&] { Link::from(link)->revoke(); });
}

// Earlier versions that differ in nothing that we offer.
CUresult cuLinkCreate(unsigned count, CUjit_option* keys, void** values, CUlinkState* link) {
  return cuLinkCreate_v2(count, keys, values, link);
}
CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void* data, size_t size, const char* name,
                       unsigned count, CUjit_option* keys, void** values) {
  return cuLinkAddData_v2(link, type, data, size, name, count, keys, values);
}
CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char* path, unsigned count,
                       CUjit_option* keys, void** values) {
  return cuLinkAddFile_v2(link, type, path, count, keys, values);
}
