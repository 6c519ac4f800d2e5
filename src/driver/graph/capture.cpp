#include "driver/graph/capture.h"

#include <algorithm>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "driver/context.h"
#include "driver/result.h"
#include "driver/stream.h"

namespace anywarp::driver::capture {
namespace {

// One stream's part in a capture. Its next node depends on these, which are kept as programs ask for them.
struct Branch {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> edge_data;

  Dependencies dependencies() const {
    Dependencies list;
    for (size_t index = 0; index < nodes.size(); ++index) list.push_back({nodes[index], edge_data[index]});
    return list;
  }

  void add(const Dependencies& list) {
    for (const auto& [node, data] : list) {
      if (std::ranges::find(nodes, node) != nodes.end()) continue;
      nodes.push_back(node);
      edge_data.push_back(data);
    }
  }
};

struct Capture {
  std::shared_ptr<Stream> origin;
  std::shared_ptr<Graph> graph;
  bool owns_graph;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  uint64_t id = unique_id();
  bool is_invalidated = false;
  std::map<std::shared_ptr<Stream>, Branch> branches;

  Branch& branch(Stream& stream) { return branches[stream.shared_from_this()]; }

  bool has_stream(const std::function<bool(const Stream&)>& is_wanted) const {
    return std::ranges::any_of(branches, [&](const auto& entry) { return is_wanted(*entry.first); });
  }

  void check() const {
    if (!is_invalidated) return;
    decline(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
            "an earlier error has spoilt the capture. End it, and begin again.");
  }

  // Whether all that the other streams hold comes before the origin's next node.
  bool is_joined() {
    std::set<CUgraphNode> earlier;
    std::vector<CUgraphNode> open = branch(*origin).nodes;
    while (!open.empty()) {
      const std::shared_ptr<Node> node = Node::find(open.back());
      const bool is_new = earlier.insert(open.back()).second;
      open.pop_back();
      if (!node || !is_new) continue;
      for (const Link& link : node->dependencies()) open.push_back(link.node->handle());
    }
    return std::ranges::all_of(branches, [&](const auto& entry) {
      return std::ranges::all_of(entry.second.nodes,
                                 [&](CUgraphNode node) { return earlier.contains(node); });
    });
  }
};

constinit std::atomic<bool> is_any_open = false;
thread_local constinit CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// The captures that have begun and not ended, locked for as long as this lives.
class OpenCaptures {
 public:
  OpenCaptures() : list(state().list), guard_(state().mutex) {}
  ~OpenCaptures() { is_any_open = !list.empty(); }

  Capture* find(uint64_t id) {
    const auto found = std::ranges::find(list, id, &Capture::id);
    return found == list.end() ? nullptr : &*found;
  }

  // Refuses the legacy stream if it would have to wait for one that is being captured.
  Capture* find(Stream& stream, bool is_only_asking = false) {
    const auto is_awaited = [&](const Stream& other) {
      return &other.context() == &stream.context() && other.is_blocking();
    };
    if (stream.context().streams().is_legacy(stream) &&
        spoil([&](const Capture& each) { return each.has_stream(is_awaited); }, !is_only_asking)) {
      throw Refusal(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, is_only_asking ? LogLevel::Info : LogLevel::Error,
                    "the legacy stream cannot be used while a blocking stream is being captured. Capture a "
                    "non-blocking one.");
    }
    const auto found = std::ranges::find_if(
        list, [&](const Capture& each) { return each.branches.contains(stream.shared_from_this()); });
    return found == list.end() ? nullptr : &*found;
  }

  Capture& require(Stream& stream) {
    Capture* capture = find(stream);
    if (capture == nullptr)
      refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured. Begin a capture first.");
    return *capture;
  }

  // Returns whether there was any such capture.
  bool spoil(const std::function<bool(const Capture&)>& is_affected, bool is_in_earnest = true) {
    bool is_any_affected = false;
    for (Capture& capture : list) {
      if (!is_affected(capture)) continue;
      is_any_affected = true;
      capture.is_invalidated |= is_in_earnest;
    }
    return is_any_affected;
  }

  void close(const std::function<bool(const Capture&)>& is_affected) {
    list.remove_if([&](const Capture& capture) {
      if (!is_affected(capture)) return false;
      --capture.graph->captures;
      if (capture.owns_graph) capture.graph->destroy();
      return true;
    });
  }

  std::list<Capture>& list;

 private:
  struct State {
    std::mutex mutex;
    std::list<Capture> list;
  };

  static State& state() {
    static auto* const instance = new State;
    return *instance;
  }

  std::scoped_lock<std::mutex> guard_;
};

void check_mode(CUstreamCaptureMode mode) {
  if (static_cast<unsigned>(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED) return;
  refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUstreamCaptureMode.", static_cast<int>(mode));
}

bool add_node(Stream& stream, const std::function<std::optional<Work>(Graph&, const Dependencies&)>& make) {
  OpenCaptures open;
  Capture* capture = open.find(stream);
  if (capture == nullptr) return false;
  capture->check();
  capture->is_invalidated = true;  // Unless the node is added.
  Branch& branch = capture->branch(stream);
  std::optional<Work> work = make(*capture->graph, branch.dependencies());
  if (!work)
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "this call cannot be captured. Make it outside the capture.");
  branch = {{capture->graph->add(std::move(*work), branch.dependencies()).handle()}, {CUgraphEdgeData{}}};
  capture->is_invalidated = false;
  return true;
}

}  // namespace

void begin(Stream& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph,
           const Dependencies& dependencies) {
  check_mode(mode);
  if (stream.context().streams().is_legacy(stream)) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured. Create a stream.");
  }
  OpenCaptures open;
  if (open.find(stream) != nullptr)
    refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured. End that first.");
  for (const Dependency& dependency : dependencies) graph->member(dependency.node);
  const bool owns_graph = !graph;
  Capture& capture = open.list.emplace_back(
      stream.shared_from_this(), owns_graph ? Graph::create() : std::move(graph), owns_graph, mode);
  ++capture.graph->captures;
  capture.branch(stream).add(dependencies);
}

CUgraph end(Stream& stream) {
  OpenCaptures open;
  Capture& capture = open.require(stream);
  if (capture.origin.get() != &stream) {
    capture.is_invalidated = true;
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream. End it there.");
  }
  const bool is_right_thread =
      capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == std::this_thread::get_id();
  const bool is_invalidated = capture.is_invalidated;
  const bool is_joined = capture.is_joined();
  CUgraph graph = capture.graph->handle();
  if (is_right_thread && !is_invalidated && is_joined) capture.owns_graph = false;
  open.close([&](const Capture& each) { return &each == &capture; });

  if (!is_right_thread) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
           "another thread began the capture. End it there, or begin it in relaxed mode.");
  }
  if (is_invalidated)
    decline(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error has spoilt the capture");
  if (!is_joined) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
           "the capture has work in another stream that this one does not wait for. Join it with an event.");
  }
  return graph;
}

Info info(Stream& stream) {
  if (!is_any_open) return {};
  OpenCaptures open;
  Capture* capture = open.find(stream, true);
  if (capture == nullptr) return {};
  if (capture->is_invalidated) return {CU_STREAM_CAPTURE_STATUS_INVALIDATED};
  const Branch& branch = capture->branch(stream);
  return {CU_STREAM_CAPTURE_STATUS_ACTIVE, capture->id, capture->graph->handle(), branch.nodes,
          branch.edge_data};
}

void update_dependencies(Stream& stream, const Dependencies& dependencies, bool is_replacing) {
  OpenCaptures open;
  Capture& capture = open.require(stream);
  capture.check();
  for (const Dependency& dependency : dependencies) capture.graph->member(dependency.node);
  if (is_replacing) capture.branch(stream) = {};
  capture.branch(stream).add(dependencies);
}

CUstreamCaptureMode exchange_thread_mode(CUstreamCaptureMode mode) {
  check_mode(mode);
  return std::exchange(thread_mode, mode);
}

bool includes(Stream& stream) { return is_any_open && OpenCaptures().find(stream) != nullptr; }

bool take(Stream& stream, Operation& operation) {
  return is_any_open &&
         add_node(stream, [&](Graph&, const Dependencies&) { return to_work(std::move(operation)); });
}

bool take(Stream& stream, const Work& work) {
  return is_any_open && add_node(stream, [&](Graph&, const Dependencies&) { return work; });
}

bool take(Stream& stream, const std::function<Work(Graph&, const Dependencies&)>& make) {
  return is_any_open && add_node(stream, make);
}

std::optional<Point> point(Stream& stream) {
  if (!is_any_open) return std::nullopt;
  OpenCaptures open;
  Capture* capture = open.find(stream);
  if (capture == nullptr) return std::nullopt;
  capture->check();
  return Point{capture->id, capture->branch(stream).dependencies()};
}

void join(Stream& stream, const Point& point) {
  OpenCaptures open;
  Capture* own = open.find(stream);
  Capture* capture = open.find(point.capture_id);
  if (capture == nullptr) {
    refuse(CUDA_ERROR_CAPTURED_EVENT,
           "the event was last recorded in a capture that has ended. Record it again.");
  }
  if (own != nullptr && own != capture) {
    own->is_invalidated = capture->is_invalidated = true;
    refuse(CUDA_ERROR_STREAM_CAPTURE_MERGE,
           "the stream and the event are in different captures. Keep them apart.");
  }
  if (stream.context().streams().is_legacy(stream)) {
    capture->is_invalidated = true;
    refuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
           "the legacy stream cannot join a capture. Use another stream.");
  }
  capture->check();
  capture->branch(stream).add(point.dependencies);
}

void forbid(Stream& stream, const char* action, CUresult result) {
  if (!is_any_open) return;
  OpenCaptures open;
  Capture* capture = open.find(stream);
  if (capture == nullptr) return;
  capture->is_invalidated = true;
  refuse(result, "a stream that is being captured cannot {}. End the capture first.", action);
}

void forbid_waiting_for(const Context& context) {
  const auto is_inside = [&](const Stream& stream) { return &stream.context() == &context; };
  if (is_any_open && OpenCaptures().spoil([&](const Capture& each) { return each.has_stream(is_inside); })) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "a stream of this context is being captured. End the capture first.");
  }
}

void forbid_unsafe_call() {
  if (!is_any_open || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const auto objects = [](const Capture& capture) {
    if (capture.thread == std::this_thread::get_id()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  };
  if (OpenCaptures().spoil(objects)) {
    refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "a stream is being captured, and its graph would not repeat this call. Make it beforehand, or "
           "capture in relaxed mode.");
  }
}

void refuse_captured_event(const Point& point) {
  OpenCaptures().spoil([&](const Capture& each) { return each.id == point.capture_id; });
  refuse(CUDA_ERROR_CAPTURED_EVENT,
         "the event was last recorded in a capture, so it stands for no work. Record it outside one.");
}

void abandon(const Stream& origin) {
  if (is_any_open) OpenCaptures().close([&](const Capture& each) { return each.origin.get() == &origin; });
}

void abandon_all(const Context& context) {
  if (is_any_open)
    OpenCaptures().close([&](const Capture& each) { return &each.origin->context() == &context; });
}

}  // namespace anywarp::driver::capture
