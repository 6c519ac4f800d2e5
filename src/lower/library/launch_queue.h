#pragma once

// What a kernel leaves for the host to launch once it has ended. Device code and host code both include this,
// so it includes nothing.
namespace anywarp::lower {

// The values of cudaError_t that the device runtime gives.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  MemoryAllocation = 2,
  InvalidConfiguration = 9,
  LaunchPendingCountExceeded = 69,
  InvalidDevice = 101,
  UnsupportedLimit = 215,
  Unknown = 999,
};

struct StatusName {
  Status status;
  char name[44];
};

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
  StatusName names[8];  // The last is Unknown.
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
