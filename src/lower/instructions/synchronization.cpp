// Barriers, fences, and hints about scheduling (PTX manual, 9.7.13 and 9.7.19).

#include "lower/instructions/synchronization.h"

#include "lower/library/barrier_state.h"
#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

// A barrier's number and its count of threads. Without a count, every thread of the block takes part.
struct Barrier {
  Value number;
  Value threads;
  uint32_t candidates;  // A bit for each number that it may have.
};

Barrier read_barrier(Statement& statement, Builder& build, size_t index, bool has_count) {
  const Value number = statement.read(index, ir::i32);
  const std::optional<uint64_t> known = build.function().constant_bits(number);
  if (known >= barrier_count) invalid("a barrier's number must be below {}", barrier_count);
  if (has_count) statement.kernel().found_barriers().has_counts = true;
  return {number, has_count ? statement.read(index + 1, ir::i32) : Value{}, known ? 1U << *known : ~0U};
}

void reduce_at_barrier(Statement& statement, Builder& build) {
  const bool counts = statement.take("popc");
  const bool needs_all = !counts && statement.take_either("and", "or");
  statement.take_type(counts ? TypeSet("u32") : TypeSet("pred"));
  const Barrier barrier = read_barrier(statement, build, 1, statement.operand_count() > 3);
  // Threads that have exited do not vote, so "all" is asked as "none against".
  const Value vote = statement.read(barrier.threads ? 3 : 2, ir::i1);
  const Value term = build.resize(ir::i32, needs_all ? build.bit_not(vote) : vote);
  const Value sum = barrier.threads ? call_library(statement.kernel(), "barrier_count",
                                                   {barrier.number, barrier.threads, term})
                                    : build.emit_value(Op::BarrierSum, ir::i32, {term});
  statement.write(0, counts ? sum : build.apply_constant(needs_all ? Op::Equal : Op::NotEqual, sum, 0));
}

// Only one barrier at which the whole block waits can be under way, so its number does not matter, and it is
// the IR's own. The others are counted by the device library.
void wait_at_barrier(Statement& statement, Builder& build) {
  Kernel& kernel = statement.kernel();
  const auto [number, threads, candidates] = read_barrier(statement, build, 0, statement.operand_count() > 1);
  const uint32_t split = statement.frame().is_in_library() ? 0 : kernel.planned_barriers().split & candidates;
  if (threads || split != 0) {
    call_library(kernel, "barrier_wait",
                 {number, threads ? threads : build.constant(ir::i32, ~0U), build.constant(ir::i32, split)});
  } else {
    build.emit(Op::Barrier, {}, {});
  }
}

// The library's accesses are as strong as any of these asks for.
void cluster_wide_barrier(Statement& statement) {
  const bool arrives = statement.take_either("arrive", "wait");
  arrives ? statement.take_any({"release", "relaxed"}) : statement.take("acquire");
  statement.take("aligned");
  statement.kernel().found_barriers().has_counts = true;
  statement.kernel().found_barriers().split |= 1U << cluster_barrier;
  call_library(statement.kernel(), arrives ? "cluster_arrive" : "cluster_wait", {});
}

void barrier(Statement& statement, Builder& build) {
  if (statement.take("warp")) {
    statement.require("sync");
    build.emit(Op::WarpBarrier, {}, {statement.read(0, ir::i32)});
    return;
  }
  if (statement.take("cluster")) return cluster_wide_barrier(statement);
  statement.take("cta");
  statement.take("aligned");
  if (statement.take("red")) return reduce_at_barrier(statement, build);
  if (statement.take_either("sync", "arrive")) return wait_at_barrier(statement, build);
  const auto [number, threads, candidates] = read_barrier(statement, build, 0, true);
  statement.kernel().found_barriers().split |= candidates;
  call_library(statement.kernel(), "barrier_arrive", {number, threads});
}

// fence, and membar, which is `fence.sc`.
template <ir::Order DefaultOrder>
void fence(Statement& statement, Builder& build) {
  using enum ir::Order;
  // An asynchronous copy is made by the thread's own loads and stores.
  if (statement.take("proxy")) {
    statement.require("async");
    statement.take_any({"global", "shared::cta", "shared::cluster"});
    return;
  }
  statement.take("mbarrier_init");
  const std::optional<ir::Order> order = statement.take_choice<ir::Order>(
      {{"sc", Sequential}, {"acq_rel", AcquireRelease}, {"acquire", Acquire}, {"release", Release}});
  const std::optional<ir::Scope> scope = statement.take("gl") ? ir::Scope::Device : take_scope(statement);
  if (!scope) statement.missing("a scope such as .sys");
  build.emit(Op::Fence, {}, {}, {.order = order.value_or(DefaultOrder), .scope = *scope});
}

// A grid starts only when the one before it has finished, so there is nothing to wait for.
void control_dependent_grids(Statement& statement, Builder&) {
  statement.take_either("wait", "launch_dependents");
}

// The manual allows a sleep of no time.
void sleep(Statement& statement, Builder&) { statement.read(0); }

void signal_profiler(Statement& statement, Builder&) {
  statement.take("mask");
  statement.constant(0);
}

constexpr Opcode opcodes[] = {
    {"bar", {}, barrier, Guard::Branch},
    {"barrier", {}, barrier, Guard::Branch},
    {"fence", {}, fence<ir::Order::AcquireRelease>, Guard::Branch},
    {"membar", {}, fence<ir::Order::Sequential>, Guard::Branch},
    {"griddepcontrol", {}, control_dependent_grids},
    {"nanosleep", "u32", sleep},
    {"pmevent", {}, signal_profiler},
};

}  // namespace

void start_thread(Kernel& kernel) {
  if (kernel.planned_barriers().has_counts) call_library(kernel, "reset_barriers", {});
}

// The IR's barrier knows which threads have exited, but the library has to be told.
void end_thread(Kernel& kernel) {
  if (kernel.planned_barriers().split != 0) call_library(kernel, "leave_barriers", {});
  kernel.writer().stop(ir::Node::End::Exit);
}

std::span<const Opcode> synchronization_opcodes() { return opcodes; }

}  // namespace anywarp::lower
