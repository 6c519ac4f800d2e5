#include "driver/host_work.h"

#include <list>

#include "driver/context.h"
#include "driver/stream.h"
#include "support/error.h"
#include "support/os/faults.h"
#include "support/thread_pool.h"

namespace anywarp::driver {
namespace {

template <typename Body>
void guarded(const Body& body) {
  if (const auto address = os::catch_fault(body)) {
    fail(ErrorKind::IllegalAddress,
         "a maths library reached {:#x}, which it may not use. Check the call's pointers and sizes.",
         *address);
  }
}

class StreamHost final : public Host {
 public:
  explicit StreamHost(Executor& executor) : executor_(executor) {}

  void copy(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch, uint64_t bytes,
            uint64_t rows) override {
    if (bytes == 0 || rows == 0) return;
    // The addresses are not looked up, since memory that is freed in a stream's order is unlisted at once.
    const device::Copy slice = {
        reinterpret_cast<Address>(to), reinterpret_cast<Address>(from), bytes, rows, to_pitch, from_pitch};
    executor_.start(copies_.emplace_back(operation::Copy{slice}));
  }

  void finish() override {
    executor_.finish();
    copies_.clear();
  }

  unsigned threads() const override { return thread_count(); }

  void share(uint64_t count, const std::function<void(uint64_t, uint64_t)>& body) override {
    parallel_for(count, [&](uint64_t begin, uint64_t end) { guarded([&] { body(begin, end); }); });
  }

 private:
  Executor& executor_;
  std::list<Operation> copies_;
};

}  // namespace

void submit_host_work(Stream& stream, const char* function, HostWork work) {
  const auto run = [work = std::move(work)](Executor& executor) {
    executor.finish();  // A conditional node's body does not wait between its operations.
    StreamHost host(executor);
    guarded([&] { work(host); });
  };
  stream.submit(
      operation::HostFunction{.library_work = std::make_shared<const std::function<void(Executor&)>>(run),
                              .library_function = function});
}

}  // namespace anywarp::driver
