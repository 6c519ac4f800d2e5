#include "lower/special_registers.h"

#include <algorithm>

#include "lower/bit_fields.h"
#include "lower/failure.h"
#include "lower/instructions/warp.h"

namespace anywarp::lower {
namespace {

constexpr std::pair<std::string_view, Op> geometry_registers[] = {
    {"%tid", Op::ThreadId}, {"%ntid", Op::BlockSize}, {"%ctaid", Op::BlockId}, {"%nctaid", Op::GridSize}};

template <uint32_t Pattern, bool IsInverted>
Value lane_mask(Kernel&, Builder& build) {
  const Value mask = build.apply(Op::Shl, {build.constant(ir::i32, Pattern), lane_id(build)});
  return IsInverted ? build.bit_not(mask) : mask;
}

Value dynamic_shared_bytes(Kernel& kernel, Builder&) {
  return kernel.hidden_argument(HiddenArgument::Kind::DynamicSharedBytes);
}

template <unsigned FirstBit>
Value grid_workspace(Kernel& kernel, Builder& build) {
  return extract(build, kernel.hidden_argument(HiddenArgument::Kind::GridWorkspace), FirstBit, ir::i32);
}

// Every device reports a rate of 1 GHz, so cycles are nanoseconds too.
Value whole_time(Kernel&, Builder& build) { return build.emit_value(Op::Clock, ir::i64, {}); }

template <unsigned FirstBit>
Value half_of_time(Kernel& kernel, Builder& build) {
  return extract(build, whole_time(kernel, build), FirstBit, ir::i32);
}

Value multiprocessor_count(Kernel& kernel, Builder& build) {
  return build.resize(ir::i32, kernel.hidden_argument(HiddenArgument::Kind::Multiprocessors));
}

// No device says where a block runs, so blocks are dealt out in turn, as on an idle GPU.
Value multiprocessor(Kernel& kernel, Builder& build) {
  Value block = build.constant(ir::i32, 0);
  for (const uint32_t axis : {2, 1, 0}) {
    const Value before = build.mul(block, build.geometry(Op::GridSize, axis));
    block = build.add(before, build.geometry(Op::BlockId, axis));
  }
  return build.apply(Op::RemU, {block, multiprocessor_count(kernel, build)});
}

constexpr std::pair<std::string_view, Value (*)(Kernel&, Builder&)> scalar_registers[] = {
    {"%laneid", [](Kernel&, Builder& build) { return lane_id(build); }},
    {"%warpid",
     [](Kernel&, Builder& build) { return build.apply_constant(Op::ShrU, build.linear_thread_id(), 5); }},
    {"%nwarpid", [](Kernel&, Builder& build) { return build.constant(ir::i32, 1024 / 32); }},
    {"%lanemask_eq", lane_mask<1, false>},
    {"%lanemask_ge", lane_mask<~0U, false>},
    {"%lanemask_gt", lane_mask<~1U, false>},
    {"%lanemask_lt", lane_mask<~0U, true>},
    {"%lanemask_le", lane_mask<~1U, true>},
    {"%smid", multiprocessor},
    {"%nsmid", multiprocessor_count},
    {"%clock", half_of_time<0>},
    {"%clock_hi", half_of_time<32>},
    {"%clock64", whole_time},
    {"%globaltimer", whole_time},
    {"%globaltimer_lo", half_of_time<0>},
    {"%globaltimer_hi", half_of_time<32>},
    {"%reserved_smem_offset_1",
     [](Kernel& kernel, Builder&) { return kernel.shared_offset(SharedPlace::GroupScratch); }},
    {"%envreg1", grid_workspace<32>},
    {"%envreg2", grid_workspace<0>},
    {"%dynamic_smem_size", dynamic_shared_bytes},
    {"%total_smem_size",
     [](Kernel& kernel, Builder& build) {
       const Value static_bytes = kernel.shared_offset(SharedPlace::EndOfVariables);
       return build.add(static_bytes, dynamic_shared_bytes(kernel, build));
     }},
};

// Through these the device library reaches what the driver passes.
constexpr std::pair<std::string_view, HiddenArgument::Kind> library_registers[] = {
    {"%anywarp_print_buffer", HiddenArgument::Kind::PrintBuffer},
    {"%anywarp_heap", HiddenArgument::Kind::Heap},
    {"%anywarp_launch_queue", HiddenArgument::Kind::LaunchQueue}};

// How the names of PTX's other special registers begin.
constexpr std::string_view missing_registers[] = {"%aggr_smem_size", "%cluster", "%current_graph_exec",
                                                  "%envreg",         "%gridid",  "%is_explicit_cluster",
                                                  "%nclusterid",     "%pm",      "%reserved_smem_offset"};

}  // namespace

Value read_special_register(Frame& frame, std::string_view name, std::string_view selector) {
  Kernel& kernel = frame.kernel();
  Builder& build = kernel.writer().builder();
  for (const auto& [known, op] : geometry_registers) {
    if (name != known) continue;
    const std::optional<unsigned> axis = ptx::selected_element(selector);
    if (!axis) invalid("expected .x, .y or .z after `{}`", name);
    return *axis == 3 ? build.constant(ir::i32, 0) : build.geometry(op, *axis);
  }
  for (const auto& [known, read] : scalar_registers) {
    if (name != known) continue;
    if (!selector.empty()) invalid("`{}` has no element .{}", name, selector);
    return read(kernel, build);
  }
  if (frame.is_in_library() && name == "%anywarp_barrier_state")
    return kernel.shared_offset(SharedPlace::BarrierState);
  for (const auto& [known, kind] : library_registers) {
    if (frame.is_in_library() && name == known) return kernel.hidden_argument(kind);
  }
  if (std::ranges::any_of(missing_registers,
                          [&](std::string_view start) { return name.starts_with(start); })) {
    unsupported("anywarp does not have the special register `{}`", name);
  }
  invalid("`{}` is not declared", name);
}

}  // namespace anywarp::lower
