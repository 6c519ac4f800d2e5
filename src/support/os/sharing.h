#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

// Memory that several processes map, and two ways of handing it from one to another. All of it throws Error.

namespace anywarp::os {

#ifdef _WIN32
inline constexpr bool has_memory_files = false;  // Everything below then throws Error(Unsupported).
#else
inline constexpr bool has_memory_files = true;
#endif

// An open file, which is closed with its owner.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  Descriptor duplicate() const;

 private:
  int number_ = -1;
};

// A nameless file of zeros that lives in memory, or one that starts as a copy of `contents`.
Descriptor create_memory_file(size_t bytes, const void* contents = nullptr);
// Puts part of the file in place of whatever pages of a reservation lie at `address`.
void map_file(const Descriptor& file, uint64_t offset, void* address, size_t bytes);

// A file, and a short note that says what it holds.
struct Parcel {
  Descriptor file;
  std::string note;
};

// A descriptor that stands for the parcel. It can be sent to any number of processes, and each can unwrap it.
Descriptor wrap(const Parcel& parcel);
Parcel unwrap(int wrapped);

// Plain bytes with which a process of the same user can collect a parcel from this one.
struct Ticket {
  uint64_t process = 0;
  uint64_t offer = 0;

  auto operator<=>(const Ticket&) const = default;
};

// Its ticket is honoured for as long as it lives. `pack` runs on another thread, once for each collection.
class Offer {
 public:
  explicit Offer(std::function<Parcel()> pack);
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer();

  Ticket ticket() const { return ticket_; }

 private:
  Ticket ticket_;
};

// Throws Error(NotFound) if the offer or its process has ended.
Parcel collect(Ticket ticket);

}  // namespace anywarp::os
