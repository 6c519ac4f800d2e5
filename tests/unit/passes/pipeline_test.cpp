#include "compiler/pipeline.h"

#include <gmock/gmock.h>

#include "ir/builder.h"
#include "passes/address_spaces.h"
#include "passes/barriers.h"
#include "passes/promote_variables.h"
#include "passes/simplify.h"
#include "passes/structurize.h"

#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using ir::Op;

unsigned count(const ir::Function& function, Op op) {
  unsigned found = 0;
  ir::walk(function.body, [&](const ir::Instruction& instruction) { found += instruction.op == op ? 1 : 0; });
  return found;
}

unsigned count(const ir::Graph& graph, Op op) {
  unsigned found = 0;
  for (const ir::Node& node : graph.nodes)
    found += std::ranges::count(node.code.instructions, op, &ir::Instruction::op);
  return found;
}

bool runs_as_graph(const RandomKernel& kernel, const ir::Function& function, uint64_t seed) {
  require_valid(function);
  std::vector<uint64_t> memory = kernel.memory;
  run(function, {.grid = kernel.grid, .lanes = 1U << seed % 7, .seed = seed}, memory);
  return memory == kernel.expected();
}

TEST(Structurize, KeepsTheMeaningOfRandomGraphs) {
  unsigned irreducible = 0;
  for (const uint64_t seed : seeds(400)) {
    RandomKernel kernel(seed);
    if (count(kernel.graph, Op::Barrier) != 0) continue;
    kernel.graph.function.block = kernel.block;
    ir::Function function = passes::structurize(kernel.graph);
    irreducible += function.variables.size() > kernel.graph.function.variables.size() ? 1 : 0;
    ASSERT_LE(count(function, Op::Store), count(kernel.graph, Op::Store)) << "seed " << seed;
    ASSERT_EQ(count(function, Op::Continue), count(function, Op::Loop)) << "seed " << seed;
    ASSERT_TRUE(runs_as_graph(kernel, function, seed)) << "seed " << seed;
    passes::promote_variables(function);
    ASSERT_TRUE(runs_as_graph(kernel, function, seed)) << "seed " << seed;
  }
  EXPECT_GT(irreducible, 10);
}

TEST(Structurize, LaysALongChainOfTestsFlat) {
  ir::Graph graph;
  constexpr uint32_t last = 20000;
  while (graph.add_node() != last) {
  }
  for (uint32_t node = 0; node <= last; ++node) {
    ir::Builder builder(graph.function, graph.nodes[node].code);
    builder.emit(Op::Fence, {}, {}, {.order = ir::Order::Sequential});
    const ir::Value is_mine = builder.apply_constant(Op::Equal, builder.geometry(Op::BlockId, 0), node);
    if (node != last) graph.nodes[node].branch(is_mine, last, node + 1);
  }
  const auto depth = [](const auto& self, const ir::Region& region) -> unsigned {
    unsigned deepest = 0;
    for (const ir::Instruction& instruction : region.instructions) {
      for (const ir::Region& nested : instruction.regions)
        deepest = std::max(deepest, 1 + self(self, nested));
    }
    return deepest;
  };
  const ir::Function function = compiler::prepare(graph, {32});
  EXPECT_EQ(count(function, Op::Fence), last + 1);
  EXPECT_LT(depth(depth, function.body), 30);
}

// The interpreter also fails a barrier that not all threads reach.
TEST(Prepare, KeepsTheMeaningOfRandomKernels) {
  for (const uint64_t seed : seeds(600)) {
    const RandomKernel kernel(seed);
    const ir::Function function = compiler::prepare(kernel.graph, kernel.block);
    ASSERT_TRUE(passes::has_uniform_barriers(function)) << "seed " << seed;
    ASSERT_TRUE(runs_as_graph(kernel, function, seed)) << "seed " << seed;
  }
}

std::string simplified(std::string_view body) {
  ir::Function function =
      parse(fmt::format("kernel k block(64, 1, 1) parameters(16) shared(256) local(16) {{ {} }}", body));
  passes::resolve_address_spaces(function);
  passes::simplify(function);
  require_valid(function);
  return ir::to_text(function);
}

TEST(Simplify, FoldsWhatTheBlockShapeDecides) {
  EXPECT_EQ(simplified("%t = thread_id.x; %n = block_size.x; %c = less_s %t, %n; %y = thread_id.y;"
                       "if %c { %v = add %t, %y; store.shared 0, %v }"),
            simplified("%t = thread_id.x; store.shared 0, %t"));
}

TEST(Simplify, UnpacksWhatWasPacked) {
  EXPECT_EQ(simplified("%a: i32 = load.shared 0; %b: i32 = load.shared 4; %l: i64 = extend_u %a;"
                       "%h: i64 = extend_u %b; %s = shl %h, 32; %p = or %l, %s; %x: i32 = truncate %p;"
                       "%u = shr_u %p, 32; %y: i32 = truncate %u; store.shared 8, %y, %x"),
            simplified("%a: i32 = load.shared 0; %b: i32 = load.shared 4; store.shared 8, %b, %a"));
}

TEST(Simplify, TakesLowBitsFromTheLowTermsAlone) {
  const auto masked = [](std::string_view operand) {
    return simplified(fmt::format(
        "%a: i32 = load.shared 0; %b: i32 = load.shared 4; %low = shr_u %a, 27; %high = shl %b, 5;"
        "%sum = add %high, %low; %bits = and {}, 24; store.shared 8, %bits",
        operand));
  };
  EXPECT_EQ(masked("%sum"), masked("%low"));
}

TEST(AddressSpaces, FollowAPointerRoundALoop) {
  const std::string text = simplified(
      "%g = to_generic.shared 0; loop @l (%p = %g) { store.generic %p, 1; %v: i32 = load.generic %p;"
      "%c = equal %v, 0; if %c { break @l }; %q = add %p, 4; continue @l %q }");
  EXPECT_THAT(text, testing::HasSubstr("store.shared"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("global")));
}

TEST(AddressSpaces, TestOnlyForSpacesThatReachedMemory) {
  const std::string text = simplified(
      "%s = to_generic.shared 8; store.local 0, %s; %l = to_generic.local 8; store.generic %l, 1;"
      "%p: i64 = load.local 0; %v: f32 = load.generic %p; store.shared 0, %v");
  EXPECT_THAT(text,
              testing::AllOf(testing::HasSubstr("f32 = load.shared"), testing::HasSubstr("f32 = load.global"),
                             testing::Not(testing::HasSubstr("f32 = load.local"))));
}

TEST(Barriers, AreUniformAfterAnEarlyExitButNotInADivergentLoop) {
  const auto are_uniform = [](std::string_view body) {
    return passes::has_uniform_barriers(
        parse(fmt::format("kernel k block(64, 1, 1) parameters(0) shared(0) local(0) {{ %t = thread_id.x; %c "
                          "= less_u %t, 9; {} }}",
                          body)));
  };
  EXPECT_TRUE(are_uniform("if %c { exit }; barrier"));
  EXPECT_TRUE(are_uniform("loop @l { barrier; if %c { exit }; continue @l }"));
  EXPECT_FALSE(are_uniform("loop @l { barrier; if %c { break @l }; continue @l }"));
  EXPECT_FALSE(are_uniform("if %c { barrier }"));
}

}  // namespace
}  // namespace anywarp::test
