#include "container/image.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "container/archive.h"
#include "container/elf.h"
#include "container/fatbin.h"
#include "container/pe.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/large_string.h"
#include "support/os/process.h"

namespace anywarp::container {

using Versions = std::vector<Code>;

struct Image::Contents {
  std::string origin;
  Versions module;
  std::vector<Versions> objects;  // What the module was linked from, if it was built with -rdc.
};

namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

// The readers say what is wrong. This adds the subject, and a remedy unless a second sentence gives one.
template <typename Read>
auto naming(const std::string& origin, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.kind(), "cannot read {}: {}.{}", origin, error.what(),
         std::string_view(error.what()).contains(". ") ? "" : " If it is damaged, rebuild or reinstall it.");
  }
}

// Tells text from other data by its first bytes. Whether it is PTX is for the parser to say.
void check_is_text(std::string_view start) {
  const bool is_wide = start.size() >= 4 && (start[0] == '\0') != (start[1] == '\0') &&
                       (start[0] == '\0') == (start[2] == '\0') && (start[1] == '\0') == (start[3] == '\0');
  if (is_wide || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    fail(ErrorKind::InvalidImage, "it is UTF-16 or UTF-32 text. Save it as ASCII or UTF-8");
  }
  if (start.empty()) fail(ErrorKind::InvalidImage, "it is empty. Check the step that wrote it");
  if (start.starts_with(utf8_mark)) start.remove_prefix(utf8_mark.size());
  start = start.substr(0, start.find('\0'));
  const auto is_control = [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  if (start.empty() || static_cast<unsigned char>(start[0]) > '~' || std::ranges::any_of(start, is_control)) {
    fail(ErrorKind::InvalidImage, "it is not PTX, a cubin or a fatbin");
  }
}

constexpr size_t sample_bytes = 64;

bool has_magic(Bytes bytes, std::string_view magic) { return bytes.first(magic.size()) == magic; }

// Nothing if the bytes are neither a fatbin nor an ELF file.
std::optional<Versions> read_binary(Bytes bytes) {
  if (has_magic(bytes, fatbin_magic)) return read_fatbin(bytes).versions;
  if (!has_magic(bytes, elf_magic)) return std::nullopt;
  const std::optional<int> target = Elf(bytes).cubin_target();
  if (!target)
    fail(ErrorKind::InvalidImage, "it is a host program or library. Pass PTX, a cubin or a fatbin");
  return Versions{{.kind = Code::Kind::Cubin, .target = *target, .bytes = bytes}};
}

Versions as_ptx(std::string_view text) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  return {{.kind = Code::Kind::Ptx, .bytes = Bytes(text)}};
}

std::string text_of(const Code& ptx) {
  std::string storage;
  const std::string_view all = ptx.unpack(storage).contents("PTX");
  const size_t size = std::min(all.find('\0'), all.size());
  // Zeros pad the end. Anywhere else, stopping at one would lose kernels without a word.
  if (all.find_first_not_of('\0', size) != std::string_view::npos) {
    fail(ErrorKind::InvalidImage, "its PTX has a NUL byte on line {}",
         std::ranges::count(all.substr(0, size), '\n') + 1);
  }
  if (storage.empty()) storage = std::move(with_room_for(size).append(all, 0, size));
  storage.resize(size);
  return storage;
}

// With -lineinfo or -G, a cubin keeps the PTX of each of its objects, with NUL for a line end.
std::vector<std::string> texts_inside(const Code& cubin) {
  std::string storage;
  std::vector<std::string> texts;
  for (const Bytes section : Elf(cubin.unpack(storage)).sections(".nv_debug_ptx_txt")) {
    std::ranges::replace(texts.emplace_back(section.contents("PTX")), '\0', '\n');
  }
  return texts;
}

// The best PTX among the versions. There are several texts when they cover several objects.
std::vector<std::string> best_ptx(Versions versions, int capability) {
  const auto rank = [&](const Code& code) {
    return std::tuple(code.kind, code.target > capability, std::abs(code.target - capability), code.extras);
  };
  std::ranges::sort(versions, {},
                    [&](const Code& code) { return std::pair(rank(code), code.bytes.start()); });
  std::vector<std::string> texts;
  const Code* chosen = nullptr;
  for (const Code& code : versions) {
    if (chosen != nullptr && rank(code) != rank(*chosen)) break;
    if (code.kind == Code::Kind::Ptx) texts.push_back(text_of(code));
    if (code.kind == Code::Kind::Cubin) std::ranges::move(texts_inside(code), std::back_inserter(texts));
    if (!texts.empty()) chosen = &code;
  }
  texts.erase(std::ranges::unique(texts).begin(), texts.end());
  return texts;
}

[[noreturn]] void refuse_without_ptx(const std::string& origin, const Versions& versions,
                                     std::string_view kernel) {
  std::string held;
  for (const Code& code : versions) {
    const std::string target = fmt::format("sm_{}", code.target);
    if (code.kind != Code::Kind::Cubin || held.ends_with(target)) continue;
    held += (held.empty() ? "machine code for " : ", ") + target;
  }
  if (held.empty() && std::ranges::count(versions, Code::Kind::LinkTimeIr, &Code::kind) != 0) {
    held = "code for link-time optimisation";
  }
  // Nobody rebuilds PyTorch, and its kernels' names fill a screen.
  if (origin.contains("torch_cuda")) {
    fail(ErrorKind::NoPtx,
         "this build of PyTorch holds no PTX, so it cannot run. PyPI's wheels hold none.\n"
         "         Install conda-forge's: CONDA_OVERRIDE_CUDA=12.9 conda create -n torch -c conda-forge "
         "'pytorch=2.10.0=cuda129*'");
  }
  fail(ErrorKind::NoPtx,
       "{} holds {}no PTX, so {} cannot run.\n         Rebuild it with -gencode "
       "arch=compute_80,code=compute_80.",
       origin, held.empty() ? "" : held + " but ",
       kernel.empty() ? "its kernels" : "kernel " + demangle(kernel));
}

// nvcc links NVIDIA's device runtime into every -rdc program. Only kernels that launch kernels call it.
bool is_device_runtime(const std::string& ptx) {
  return ptx.contains(".visible .func (.param .b32 func_retval0) cudaGetLastError(");
}

// An object built from host code alone has a header and nothing else.
bool defines_nothing(const std::string& ptx) {
  return std::ranges::none_of(std::array{".entry", ".func", ".global", ".const", ".shared"},
                              [&](const char* directive) { return ptx.contains(directive); });
}

}  // namespace

Image::Image(Contents contents) : contents_(std::make_shared<const Contents>(std::move(contents))) {}

Image Image::from_pointer(const void* image) {
  const Bytes bytes = Bytes::unsized(image);
  const std::string path = os::module_path(image);
  Contents contents{.origin =
                        path.empty() ? "the module in memory" : path.substr(path.find_last_of("/\\") + 1)};
  naming(contents.origin, [&] {
    if (has_magic(bytes, fatbin_wrapper_magic)) {
      Wrapper wrapper = read_wrapper(bytes);
      contents.module = std::move(wrapper.module.versions);
      for (Fatbin& object : wrapper.objects) contents.objects.push_back(std::move(object.versions));
    } else if (std::optional<Versions> versions = read_binary(bytes)) {
      contents.module = std::move(*versions);
    } else {
      const std::string_view text = bytes.until_nul("text");
      check_is_text(text.substr(0, sample_bytes));
      contents.module = as_ptx(text);
    }
  });
  return Image(std::move(contents));
}

Image Image::from_buffer(std::string_view bytes, std::string origin) {
  Versions module = naming(origin, [&] {
    if (std::optional<Versions> versions = read_binary(Bytes(bytes))) return std::move(*versions);
    check_is_text(bytes.substr(0, sample_bytes));
    return as_ptx(bytes);
  });
  return Image({std::move(origin), std::move(module)});
}

std::vector<Image> Image::all_in_file(std::string_view bytes, const std::string& origin) {
  std::vector<Image> images;
  if (bytes.starts_with(archive_magic)) {
    for (const std::string_view member : naming(origin, [&] { return read_archive(bytes); })) {
      // The others are the archive's own tables.
      if (member.starts_with(elf_magic))
        std::ranges::move(all_in_file(member, origin), std::back_inserter(images));
    }
    return images;
  }
  const auto add_modules = [&](const auto& file) {
    for (const Bytes section : file.sections(".nv_fatbin")) {
      for (Fatbin& fatbin : read_fatbins(section))
        images.push_back(Image({origin, std::move(fatbin.versions)}));
    }
    Contents separate{origin};
    for (const Bytes section : file.sections("__nv_relfatbin")) {
      for (Fatbin& fatbin : read_fatbins(section)) separate.objects.push_back(std::move(fatbin.versions));
    }
    if (!separate.objects.empty()) images.push_back(Image(std::move(separate)));
    return true;
  };
  const bool is_host_file = naming(origin, [&] {
    if (bytes.starts_with(pe_magic)) return add_modules(Pe(Bytes(bytes)));
    if (!bytes.starts_with(elf_magic)) return false;
    const Elf elf{Bytes(bytes)};
    if (elf.cubin_target()) return false;
    if (!elf.has_sections())
      fail(ErrorKind::InvalidImage, "it has no section table. Pass an unstripped copy");
    return add_modules(elf);
  });
  if (!is_host_file) images.push_back(from_buffer(bytes, origin));
  return images;
}

const std::string& Image::origin() const { return contents_->origin; }

bool Image::has_machine_code() const {
  const auto has_functions = [&](const Versions& versions) {
    return std::ranges::any_of(versions, [&](const Code& code) {
      std::string storage;
      return code.kind != Code::Kind::Cubin ||
             naming(origin(), [&] { return !Elf(code.unpack(storage)).sections(".text").empty(); });
    });
  };
  return has_functions(contents_->module) || std::ranges::any_of(contents_->objects, has_functions);
}

std::vector<std::string> Image::ptx_objects(int capability, std::string_view kernel) const {
  const auto best = [&](const Versions& versions) {
    return naming(origin(), [&] { return best_ptx(versions, capability); });
  };
  // The objects' own PTX is whole, where a linked cubin has text only for those built with -lineinfo.
  std::vector<std::string> texts;
  for (const Versions& object : contents_->objects) {
    if (object.empty()) continue;
    std::vector<std::string> more = best(object);
    if (more.empty()) {
      // Code for link-time optimisation becomes PTX only in the link.
      const bool is_lto = std::ranges::count(object, Code::Kind::LinkTimeIr, &Code::kind) != 0;
      texts = is_lto ? best(contents_->module) : std::vector<std::string>();
      if (texts.empty()) refuse_without_ptx(origin(), object, kernel);
      break;
    }
    std::ranges::move(more, std::back_inserter(texts));
  }
  if (texts.empty()) texts = best(contents_->module);
  if (texts.empty()) refuse_without_ptx(origin(), contents_->module, kernel);
  const auto is_unneeded = [](const std::string& text) {
    return defines_nothing(text) || is_device_runtime(text);
  };
  if (texts.size() > 1 && std::ranges::all_of(texts, is_unneeded)) texts.resize(1);
  if (texts.size() > 1) std::erase_if(texts, is_unneeded);
  return texts;
}

}  // namespace anywarp::container
