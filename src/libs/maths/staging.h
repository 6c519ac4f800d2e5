#pragma once

#include <memory>
#include <vector>

#include "libs/maths/queue.h"

namespace anywarp::maths {

enum class Use { Read, Write, Change };

// Gives work on the host the device's memory: in place if the host shares it, and otherwise as copies.
class Staging {
 public:
  Staging(driver::Host& host, bool is_shared) : host_(host), is_shared_(is_shared) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  driver::Host& host() const { return host_; }

  // A matrix by columns, which keeps its leading dimension. Null stays null.
  template <typename T>
  T* open(Use use, const T* data, Index rows, Index columns = 1, Index leading = 0) {
    void* opened = start_opening(use, static_cast<const void*>(data), rows * sizeof(T), columns,
                                 std::max(rows, leading) * sizeof(T));
    wait();
    return static_cast<T*>(opened);
  }

  // The matrices of a batch that lies in columns.
  template <typename T>
  std::vector<T*> open(Use use, const Matrix& matrix, Index batch = 1) {
    std::vector<T*> opened;
    for (void* each : open_batch(use, matrix, batch)) opened.push_back(static_cast<T*>(each));
    return opened;
  }

  std::complex<double> value(const Scalar& scalar);

  // Lets OpenBLAS use threads of its own until this ends, since LAPACK cannot share its work on ours.
  void lend_threads();
  // Calls body(index) for each of `count` items. If threads have been lent, those are the only ones used.
  void share(Index count, const std::function<void(Index)>& body) const;

  // Stores what was opened for more than reading.
  void close();

 private:
  struct Copy {
    std::unique_ptr<char[]> memory;
    void* original;  // Null if it is not to be stored.
    size_t bytes, runs, pitch;
  };

  void* start_opening(Use use, const void* data, size_t bytes, size_t runs, size_t pitch);
  std::vector<void*> open_batch(Use use, const Matrix& matrix, Index batch);
  void wait() const;

  driver::Host& host_;
  bool is_shared_;
  bool has_lent_threads_ = false;
  std::vector<Copy> copies_;
};

// Queues work that is given a Staging, which is closed after it.
void on_host(Queue& queue, std::function<void(Staging&)> work);

// The same with a second argument, T{} for the C++ type of a full precision.
template <typename Work>
void on_host(Queue& queue, Type type, const Work& work) {
  with_precision(type, [&](auto zero) { on_host(queue, [=](Staging& staging) { work(staging, zero); }); });
}

}  // namespace anywarp::maths
