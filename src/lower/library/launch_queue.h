#pragma once

// What a kernel leaves for the host to launch once it has ended. Device code and host code both include this,
// so it includes nothing.
namespace anywarp::lower {

// `capacity` requests follow it, each `request_bytes` long.
struct alignas(64) LaunchQueue {
  static constexpr unsigned attribute_count = 160;
  static constexpr unsigned limit_count = 7;

  unsigned capacity;
  unsigned request_bytes;
  unsigned taken;  // It passes the capacity if requests were lost.
  unsigned queued;

  // What a kernel may ask about.
  int device;
  int device_count;
  int runtime_version;
  int attributes[attribute_count];
  unsigned long long limits[limit_count];
};

// A kernel's parameters follow it.
struct alignas(64) QueuedRequest {
  enum class Kind : unsigned { Kernel, Copy, Fill };

  struct Side {
    unsigned long long address, pitch, slice_rows;
  };

  unsigned place;  // In the order of queueing, from 1; 0 if it never was.
  Kind kind;
  unsigned is_tail;  // Whether it waits for all else that its parent has launched.

  unsigned shared_bytes;
  unsigned long long kernel;
  unsigned grid[3];
  unsigned block[3];

  Side destination;
  Side source;
  unsigned long long width, height, depth;
  unsigned pattern;
};

}  // namespace anywarp::lower
