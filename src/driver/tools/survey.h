#pragma once

#include <functional>
#include <string>
#include <vector>

#include "container/linkage.h"
#include "support/error.h"

namespace anywarp::compiler {
class Program;
}

namespace anywarp::tools {

// What `survey` tells of. Each gets the file's path first.
struct Surveyor {
  std::function<void(const std::string&, const container::Linkage&)> host_file;
  // Several threads call this at once. What it throws goes to `failure`.
  std::function<void(const compiler::Program&, const std::string& kernel)> kernel;
  // Of a kernel, or without one of a module or a file. One thread calls this at a time.
  std::function<void(const std::string&, const std::string& kernel, const Error&)> failure;
};

// Goes through a file and the libraries beside it that it needs, or through a folder, with a progress bar. It
// leaves out NVIDIA's libraries that we replace. Returns the number of kernels. Throws Error if the path
// itself is unreadable, or is a file of no kind that we know.
uint64_t survey(const std::string& path, const Surveyor& surveyor);

// The path of our library that takes the place of one of that name. Empty if there is none.
std::string replacement_for(std::string_view library);

}  // namespace anywarp::tools
