#pragma once

// Stream capture: while it lasts, what is queued in a stream becomes a node of a graph, and events carry it
// to other streams. A call that breaks its rules throws, and spoils the capture. All of this is thread-safe,
// and takes no lock while nothing is being captured.

#include <optional>

#include "driver/graph/graph.h"

namespace anywarp::driver::capture {

// What an event stands for if it was recorded in a capture.
struct Point {
  uint64_t capture_id;
  Dependencies dependencies;
};

struct Info {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  uint64_t id = 0;
  CUgraph graph = nullptr;
  // These live until the stream is next used.
  std::span<const CUgraphNode> nodes;
  std::span<const CUgraphEdgeData> edge_data;
};

// Makes a new graph if none is given.
void begin(Stream& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph = nullptr,
           const Dependencies& dependencies = {});
CUgraph end(Stream& stream);
Info info(Stream& stream);
void update_dependencies(Stream& stream, const Dependencies& dependencies, bool is_replacing);
CUstreamCaptureMode exchange_thread_mode(CUstreamCaptureMode mode);

// These return false, or nothing, if the stream is not being captured and the caller should go on as usual.
bool includes(Stream& stream);
bool take(Stream& stream, Operation& operation);
bool take(Stream& stream, const Work& work);
bool take(Stream& stream, const std::function<Work(Graph&, const Dependencies&)>& make);
std::optional<Point> point(Stream& stream);

// Makes what is queued next depend on the point, which draws the stream into its capture.
void join(Stream& stream, const Point& point);

// These throw if a capture rules out the call.
void forbid(Stream& stream, const char* action, CUresult result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
void forbid_waiting_for(const Context& context);
// For a call that takes effect at once, though the program may count on its being in the graph.
void forbid_unsafe_call();
[[noreturn]] void refuse_captured_event(const Point& point);

// These drop the captures that can no longer be ended.
void abandon(const Stream& origin);
void abandon_all(const Context& context);

}  // namespace anywarp::driver::capture
