// Holds one runtime, and does what bench/runner/worker.py asks: a request is a line on standard input, and
// its answer a line on standard output. A buffer's bytes follow the line.

#include "worker.h"

#include <unistd.h>

#include <bit>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <list>
#include <stdexcept>

namespace bench {
namespace {

class Worker {
 public:
  explicit Worker(std::FILE* answers) : answers_(answers) {}

  void serve(std::span<char*> command_line) {
    answer(runtime::open(command_line));
    for (std::string request; std::cin >> request;) {
      if (request == "upload") {
        upload();
      } else if (request == "download") {
        download();
      } else if (request == "texture") {
        make_texture();
      } else if (request == "launch") {
        add_launch();
      } else if (request == "time") {
        time();
      } else if (request == "clear") {
        clear();
      } else {
        throw std::runtime_error("unknown request " + request);
      }
    }
  }

 private:
  template <typename T>
  static T read() {
    T value{};
    if (!(std::cin >> value)) throw std::runtime_error("malformed request");
    return value;
  }

  void answer(const std::string& line, std::span<const char> bytes = {}) {
    std::fprintf(answers_, "%s\n", line.c_str());
    if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), answers_);
    std::fflush(answers_);
  }

  // upload SIZE: answers with the buffer's handle.
  void upload() {
    std::vector<char> bytes(read<std::size_t>());
    std::cin.ignore().read(bytes.data(), std::ssize(bytes));
    buffers_.push_back(runtime::upload(bytes));
    answer(std::to_string(std::bit_cast<std::uint64_t>(buffers_.back())));
  }

  // download HANDLE SIZE
  void download() {
    void* buffer = std::bit_cast<void*>(read<std::uint64_t>());
    std::vector<char> bytes(read<std::size_t>());
    runtime::download(buffer, bytes);
    answer("done", bytes);
  }

  // texture HANDLE WIDTH HEIGHT: answers with the texture's handle.
  void make_texture() {
    void* buffer = std::bit_cast<void*>(read<std::uint64_t>());
    const auto width = read<std::size_t>();
    answer(std::to_string(runtime::make_texture(buffer, width, read<std::size_t>())));
  }

  // launch KERNEL GRID_X GRID_Y BLOCK_X BLOCK_Y COUNT (BITS SIZE)...
  void add_launch() {
    Launch& launch = launches_.emplace_back(Launch{read<std::string>(),
                                                   {read<unsigned>(), read<unsigned>()},
                                                   {read<unsigned>(), read<unsigned>()},
                                                   std::vector<Argument>(read<std::size_t>())});
    for (Argument& argument : launch.arguments) argument = {read<std::uint64_t>(), read<std::size_t>()};
    runtime::add_launch(launch);
    answer("done");
  }

  // time WAITS QUEUED: answers with the nanoseconds that it takes, WAITS times over, to queue the launches
  // QUEUED times and wait for them.
  void time() {
    const auto waits = read<unsigned>();
    const auto queued = read<unsigned>();
    const auto start = std::chrono::steady_clock::now();
    for (unsigned wait = 0; wait < waits; ++wait) {
      for (unsigned repeat = 0; repeat < queued; ++repeat) runtime::enqueue();
      runtime::wait();
    }
    answer(std::to_string(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()));
  }

  void clear() {
    runtime::clear_launches();
    launches_.clear();
    for (void* buffer : buffers_) runtime::release(buffer);
    buffers_.clear();
    answer("done");
  }

  std::FILE* answers_;
  std::vector<void*> buffers_;
  std::list<Launch> launches_;
};

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    std::ios::sync_with_stdio(false);
    // Whatever a runtime prints must not mix with the answers.
    std::FILE* answers = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    bench::Worker(answers).serve({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", words[0], error.what());
    return 1;
  }
}
