// Linked against NVRTC and nvJitLink, through RPATH and with no PLT. Writes the cubin of a small kernel:
//   nvrtc|link|link-lto OUTPUT OPTIONS...
// The options go to the last compiler. Prints what they log.

#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

using Options = std::vector<const char*>;

constexpr const char* kernel = R"(
  __device__ int answer();
  extern "C" __global__ void good(int* out) { if (answer() != 12345) __trap(); }
)";
constexpr const char* function = "__device__ __noinline__ int answer() { return 12345; }";

std::string fetch(auto handle, auto get_size, auto get) {
  size_t size = 0;
  get_size(handle, &size);
  std::string bytes(size, '\0');
  if (size != 0) get(handle, bytes.data());
  return bytes;
}

nvrtcProgram compile(const std::string& source, const Options& options) {
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "source.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::fputs(fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(), stdout);
  return program;
}

std::string link(bool is_lto, Options options) {
  if (is_lto) options.push_back("-lto");
  nvJitLinkHandle linker = nullptr;
  nvJitLinkCreate(&linker, options.size(), options.data());
  const auto add = [&](nvJitLinkInputType type, const std::string& bytes) {
    nvJitLinkAddData(linker, type, bytes.data(), bytes.size(), "input");
  };
  const Options relocatable = {"-arch=sm_86", "-rdc=true"};
  if (is_lto) {
    add(NVJITLINK_INPUT_LTOIR,
        fetch(compile(kernel, {"-arch=sm_86", "-dlto"}), nvrtcGetLTOIRSize, nvrtcGetLTOIR));
  } else {
    add(NVJITLINK_INPUT_PTX, fetch(compile(kernel, relocatable), nvrtcGetPTXSize, nvrtcGetPTX));
  }
  add(NVJITLINK_INPUT_CUBIN, fetch(compile(function, relocatable), nvrtcGetCUBINSize, nvrtcGetCUBIN));
  nvJitLinkComplete(linker);
  std::fputs(fetch(linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog).c_str(), stdout);
  return fetch(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
}

}  // namespace

int main(int count, char** arguments) {
  const std::string route = arguments[1];
  Options options(arguments + 3, arguments + count);
  options.push_back("-arch=sm_86");
  const std::string cubin = route == "nvrtc" ? fetch(compile(std::string(kernel) + function, options),
                                                     nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                             : link(route == "link-lto", options);
  std::ofstream(arguments[2], std::ios::binary) << cubin;
  return cubin.empty() ? 1 : 0;
}
