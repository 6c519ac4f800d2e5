// Asynchronous copies, and the mbarriers that track them (PTX manual, 9.7.9.25 and 9.7.13.15).
// A copy is done at once, which the manual allows, so there is never one to wait for.

#include "lower/instructions/memory.h"
#include "lower/opcode_table.h"

namespace anywarp::lower {
namespace {

// What is left out is 0.
struct Update {
  Value drops;
  Value arrivals;
  Value transactions;
};

Value update_mbarrier(Kernel& kernel, Value address, const Update& update) {
  const Value zero = kernel.writer().builder().constant(ir::i32, 0);
  Values arguments = {address};
  for (const Value change : {update.drops, update.arrivals, update.transactions}) {
    arguments.push_back(change ? change : zero);
  }
  return call_library(kernel, "mbarrier_update", arguments);
}

Value negate(Builder& build, Value value) { return build.sub(build.constant_like(value, 0), value); }

void arrive(Statement& statement, Builder& build, bool drops) {
  const Value address = take_shared_address(statement, 1);
  Update update{.arrivals = build.constant(ir::i32, 1)};
  if (statement.take("expect_tx")) {
    update.transactions = statement.read(2, ir::i32);
  } else if (statement.take("noComplete") || statement.operand_count() > 2) {
    update.arrivals = statement.read(2, ir::i32);
  }
  if (drops) update.drops = update.arrivals;
  statement.write(0, update_mbarrier(statement.kernel(), address, update));
}

// `try_wait` may give up after any time, and here that is none.
void test_phase(Statement& statement, Builder& build, bool may_have_time_limit) {
  const Value address = take_shared_address(statement, 1);
  const Value phase = build.resize(ir::i32, statement.read(2, statement.take("parity") ? ir::i32 : ir::i64));
  if (may_have_time_limit && statement.operand_count() > 3) statement.read(3, ir::i32);
  const Value is_over = call_library(statement.kernel(), "mbarrier_has_completed", {address, phase});
  statement.write(0, build.apply_constant(Op::NotEqual, is_over, 0));
}

void mbarrier(Statement& statement, Builder& build) {
  // The library's accesses are as strong as any of these asks for.
  statement.take_any({"relaxed", "acquire", "release"});
  statement.take_any({"cta", "cluster"});
  if (statement.take("arrive")) return arrive(statement, build, false);
  if (statement.take("arrive_drop")) return arrive(statement, build, true);
  if (statement.take("test_wait")) return test_phase(statement, build, false);
  if (statement.take("try_wait")) return test_phase(statement, build, true);
  Kernel& kernel = statement.kernel();
  if (statement.take("pending_count")) {
    return statement.write(0, call_library(kernel, "mbarrier_pending_count", {statement.read(1)}));
  }
  const Value address = take_shared_address(statement, 0);
  if (statement.take("inval")) return;
  const Value count = statement.read(1, ir::i32);
  if (statement.take("init")) {
    call_library(kernel, "mbarrier_init", {address, count});
  } else {
    const bool expects = statement.take_either("expect_tx", "complete_tx");
    update_mbarrier(kernel, address, {.transactions = expects ? count : negate(build, count)});
  }
}

// Without `.noinc`, the pending count rises by one first, so only the ordering is left.
void arrive_after_copies(Statement& statement, Builder& build) {
  statement.require("arrive");
  statement.take_type("b64");
  const Value address = take_shared_address(statement, 0);
  update_mbarrier(statement.kernel(), address,
                  {.arrivals = build.constant(ir::i32, statement.take("noinc") ? 1 : 0)});
}

void copy_words(Builder& build, Pointer to, Pointer from, uint64_t bytes) {
  Values values =
      build.emit(Op::Load, std::vector(bytes / 4, ir::i32), {from.address}, {.space = from.space});
  values.insert(values.begin(), to.address);
  build.emit(Op::Store, {}, std::move(values), {.space = to.space});
}

// How much of the source is read: the operand is a size, or a predicate that says "none".
Value read_source_bytes(Statement& statement, Builder& build, uint64_t bytes) {
  const ptx::Variable* const variable = statement.frame().find_variable(statement.operand(3));
  if (variable == nullptr || variable->type->bits() != 1) return statement.read(3, ir::i32);
  return build.select(statement.read(3, ir::i1), build.constant(ir::i32, 0), build.constant(ir::i32, bytes));
}

void copy_few_bytes(Statement& statement, Builder& build) {
  statement.take_either("ca", "cg");
  const Pointer from = take_address(statement, 1);
  const Pointer to = take_address(statement, 0);
  if (to.space != ir::Space::Shared || from.space != ir::Space::Global) statement.missing(".shared.global");
  const uint64_t bytes = statement.constant(2);
  if (bytes != 4 && bytes != 8 && bytes != 16) invalid("expected a size of 4, 8 or 16");
  const size_t last = statement.operand_count() - 1;
  if (last - (skip_cache_hints(statement, last) ? 1 : 0) < 3) return copy_words(build, to, from, bytes);
  if (last > 4) invalid("expected at most 5 operands");

  GraphWriter& writer = statement.writer();
  const Value source_bytes = read_source_bytes(statement, build, bytes);
  const Slot kept_to = writer.keep(to.address);
  const Slot kept_from = writer.keep(from.address);
  const Slot kept_bytes = writer.keep(source_bytes);
  const auto target = [&] { return Pointer{to.space, writer.read(kept_to, ir::i32)}; };
  const auto source = [&] { return Pointer{from.space, writer.read(kept_from, ir::i64)}; };
  const uint32_t whole = writer.add_node();
  const uint32_t partial = writer.add_node();
  const uint32_t after = writer.add_node();
  writer.branch(build.apply_constant(Op::LessU, source_bytes, bytes), partial, whole);
  writer.enter(whole);
  copy_words(build, target(), source(), bytes);
  writer.jump(after);
  writer.enter(partial);
  call_library(statement.kernel(), "copy_and_pad",
               {generic_address(build, target()), source().address, build.constant(ir::i32, bytes),
                writer.read(kept_bytes, ir::i32)});
  writer.enter(after);
}

// A copy into shared memory reports to an mbarrier, and one out of it joins a group.
void copy_in_bulk(Statement& statement, Builder& build) {
  const bool signals = statement.take_either("mbarrier::complete_tx::bytes", "bulk_group");
  const Pointer global = take_address(statement, signals ? 1 : 0);
  const Pointer shared = take_address(statement, signals ? 0 : 1);
  if (global.space != ir::Space::Global || shared.space != ir::Space::Shared) {
    unsupported("anywarp can copy in bulk only between global and shared memory");
  }
  const bool trims = signals && statement.take("ignore_oob");
  const bool masks = !signals && statement.take("cp_mask");
  const size_t barrier = trims ? 5 : 3;
  const bool has_policy = skip_cache_hints(statement, signals ? barrier + 1 : 3);
  Values arguments = {global.address, generic_address(build, shared), statement.read(2, ir::i32)};
  if (signals) std::swap(arguments[0], arguments[1]);
  if (trims || masks) {
    arguments.push_back(masks ? build.resize(ir::i32, statement.read(has_policy ? 4 : 3, ir::i16))
                              : build.constant(ir::i32, 0xffff));
    for (const size_t side : {3, 4}) {
      arguments.push_back(trims ? statement.read(side, ir::i32) : build.constant(ir::i32, 0));
    }
  }
  call_library(statement.kernel(), trims || masks ? "copy_parts_of_chunks" : "copy_chunks", arguments);
  if (!signals) return;
  update_mbarrier(statement.kernel(), take_shared_address(statement, barrier),
                  {.transactions = negate(build, statement.read(2, ir::i32))});
}

void copy(Statement& statement, Builder& build) {
  if (statement.take_any({"tensor", "reduce"}))
    unsupported("anywarp cannot run copies of tensors, or that reduce");
  statement.require("async");
  const bool is_bulk = statement.take("bulk");
  if (statement.take_any({"commit_group", "wait_all"})) return;
  if (statement.take("wait_group")) {
    if (is_bulk) statement.take("read");
    statement.constant(0);
  } else if (is_bulk) {
    copy_in_bulk(statement, build);
  } else if (statement.take("mbarrier")) {
    arrive_after_copies(statement, build);
  } else {
    copy_few_bytes(statement, build);
  }
}

// A block may try to take over the work of one that has not started. The manual lets every attempt fail, and
// here each does, so the response holds nothing.
void control_launches(Statement& statement, Builder& build) {
  if (statement.take_either("try_cancel", "query_cancel")) {
    for (const char* modifier : {"async", "mbarrier::complete_tx::bytes", "b128"})
      statement.require(modifier);
    statement.take("multicast::cluster::all");
    take_shared_address(statement, 0);
    update_mbarrier(statement.kernel(), take_shared_address(statement, 1),
                    {.transactions = negate(build, build.constant(ir::i32, 16))});
    return;
  }
  const bool asks_whether = statement.take("is_canceled");
  if (!asks_whether && !statement.take_any({"get_first_ctaid", "get_first_ctaid::x", "get_first_ctaid::y",
                                            "get_first_ctaid::z"})) {
    statement.missing(".is_canceled or .get_first_ctaid");
  }
  statement.require(asks_whether ? "pred" : "b32");
  statement.require("b128");
  statement.operand(1);
  const Value zero = build.constant(asks_whether ? ir::i1 : ir::i32, 0);
  statement.write_elements(statement.operand(0), Values(statement.take_vector_length(), zero));
}

constexpr Opcode opcodes[] = {
    {"mbarrier", "b64", mbarrier, Guard::Branch},
    {"clusterlaunchcontrol", {}, control_launches, Guard::Branch},
    {"cp", {}, copy, Guard::Branch},
};

}  // namespace

std::span<const Opcode> asynchronous_opcodes() { return opcodes; }

}  // namespace anywarp::lower
