// Layouts, refusals and printing. What instructions compute is tested on every device, in tests/cuda/kernels.

#include "lower/lower.h"

#include <gmock/gmock.h>

#include <random>

#include "lower/coverage.h"
#include "lower/print.h"
#include "passes/structurize.h"
#include "ptx/linked_module.h"
#include "support/file.h"
#include "unit/refusal.h"
#include "unit/run_ir.h"

namespace anywarp::lower {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

ptx::LinkedModule module_of(const std::string& text) {
  return {".version 8.8\n.target sm_80\n.address_size 64\n" + text, "m.ptx"};
}

// The statements start on line 5, if the declarations take one line.
LoweredKernel lower_statements(const std::string& statements, const std::string& declarations = "") {
  return lower_kernel(
      module_of(declarations + ".entry k(.param .u64 in) { .reg .b32 r; .reg .b64 w; .reg .pred p;\n" +
                statements + "}"),
      "k");
}

TEST(Layout, PlacesParametersAndOnlyTheVariablesThatAreUsed) {
  const KernelLayout layout = lower_kernel(module_of(R"(
    .global .u32 used, unused;
    .shared .b8 small[3], idle[4096];
    .extern .shared .align 32 .b8 dynamic[];
    .func helper() { .local .align 8 .b8 stack[16]; .shared .u32 once; st.shared.u32 [once], 1; }
    .entry k(.param .u8 a, .param .align 16 .b8 b[20], .param .f64 c) .maxntid 16, 4 {
      .local .u32 own; .reg .b32 r;
      st.shared.u8 [small], 1; st.shared.u8 [dynamic], 1;
      mov.u32 r, %dynamic_smem_size; st.global.u32 [used], r; st.global.u32 [used], r;
      call helper; call helper;
    })"),
                                           "k")
                                  .layout;
  EXPECT_THAT(layout.parameters, ElementsAre(FieldsAre(0, 1), FieldsAre(16, 20), FieldsAre(40, 8)));
  EXPECT_THAT(layout.hidden, ElementsAre(FieldsAre(HiddenArgument::Kind::DynamicSharedBytes, 48, ""),
                                         FieldsAre(HiddenArgument::Kind::VariableAddress, 56, "used")));
  EXPECT_EQ(layout.argument_bytes, 64);
  EXPECT_EQ(layout.shared_bytes, 32);
  EXPECT_EQ(layout.local_bytes, 24);
  EXPECT_EQ(layout.max_threads, 64);
}

TEST(Layout, KeepsCallParametersOutOfMemory) {
  const LoweredKernel kernel = lower_statements(
      ".param .align 4 .b8 pair[8]; st.param.v2.b32 [pair], {1, 2}; call (r), second, (pair);",
      ".func (.param .b32 out) second(.param .align 4 .b8 in[8]) {"
      " .reg .b32 t; ld.param.b32 t, [in+4]; st.param.b32 [out], t; }");
  EXPECT_EQ(kernel.layout.local_bytes, 0);
  for (const ir::Node& node : kernel.graph.nodes) {
    for (const ir::Instruction& instruction : node.code.instructions) {
      EXPECT_FALSE(ir::is_memory_access(instruction.op));
    }
  }
}

TEST(Layout, HasAStackOnlyIfCallsMayRecur) {
  const auto has_stack = [](const std::string& body) {
    const auto hidden = lower_statements("mov.u64 w, f; t: .callprototype _; call w, t;",
                                         ".func f() { .local .b8 own[8]; " + body + " }")
                            .layout.hidden;
    return std::ranges::count(hidden, HiddenArgument::Kind::StackBytes, &HiddenArgument::kind) != 0;
  };
  EXPECT_FALSE(has_stack(""));
  EXPECT_TRUE(has_stack("call f;"));
  EXPECT_TRUE(has_stack(".reg .b64 w; t: .callprototype _; call w, t;"));
}

TEST(Calls, ThroughPointersShareLargeCallees) {
  constexpr unsigned calls = 50;
  constexpr unsigned increments = 500;
  std::string callee = ".func (.reg .b32 y) f(.reg .b32 x) { mov.u32 y, x;";
  for (unsigned i = 0; i < increments; ++i) callee += "add.u32 y, y, 1;";
  std::string statements = "mov.u64 w, f; mov.u32 r, 0; t: .callprototype (.reg .b32 _) _ (.reg .b32 _);";
  for (unsigned i = 0; i < calls; ++i) statements += "call (r), w, (r), t; xor.b32 r, r, 1;";
  ir::Graph graph = lower_statements(statements + "ld.param.u64 w, [in]; st.u32 [w], r;", callee + "}").graph;
  EXPECT_LT(graph.function.value_count(), 4 * increments);
  unsigned result = 1;
  test::run(passes::structurize(std::move(graph)), {}, &result, uint64_t{0});
  EXPECT_EQ(result, calls * increments);
}

TEST(Variables, HaveInitialBytesAndRelocations) {
  const auto variables = lower_variables(module_of(R"(
    .extern .global .u32 elsewhere; .shared .u32 in_block; .global .samplerref sampler;
    .func f() {} .func g() {}
    .const .align 16 .u16 numbers[4] = {0x102};
    .global .u64 table[4] = {f, g, f, generic(numbers)+2};)"));
  ASSERT_EQ(variables.size(), 2);
  EXPECT_THAT(variables[0], FieldsAre("numbers", 8, 16, true, false, ElementsAre(2, 1), testing::IsEmpty(),
                                      testing::_, VariableLayout::Reference::None));
  EXPECT_THAT(variables[1].relocations, ElementsAre(FieldsAre(24, "numbers", 2)));
  uint64_t functions[3] = {};
  ASSERT_EQ(variables[1].initial.size(), sizeof functions);
  std::memcpy(functions, variables[1].initial.data(), sizeof functions);
  EXPECT_NE(functions[0], 0);
  EXPECT_NE(functions[0], functions[1]);
  EXPECT_EQ(functions[0], functions[2]);
}

TEST(Variables, WithABadInitialiserFailAlone) {
  const auto variables = lower_variables(module_of(".global .u32 a, b = a; .global .u64 c = d;"));
  const auto failure = [&](size_t index, ErrorKind kind) {
    return test::refusal([&] { std::rethrow_exception(variables.at(index).failure); }, kind);
  };
  ASSERT_TRUE(!variables.at(0).failure && variables.at(1).failure && variables.at(2).failure);
  EXPECT_THAT(failure(1, ErrorKind::Unsupported), HasSubstr("part of an address"));
  EXPECT_THAT(failure(2, ErrorKind::InvalidPtx), HasSubstr("found `d`"));
}

TEST(Refusal, NamesTheKernelTheLineTheInstructionAndARemedy) {
  const ptx::LinkedModule module = module_of(
      ".func helper() {\n.reg .b32 r; tensormap.b32 \t r, r, r; }\n"
      ".entry _Z4blurPf() { call helper; }\n.entry fine() { ret; }");
  EXPECT_THAT(test::refusal([&] { lower_kernel(module, "_Z4blurPf"); }, ErrorKind::Unsupported),
              testing::StartsWith("kernel blur(float*) cannot run: m.ptx:5: `tensormap.b32 r, r, r`: "
                                  "anywarp cannot run copies of tensors. Change the kernel"));
  EXPECT_EQ(lower_kernel(module, "fine").graph.function.name, "fine");
  EXPECT_THAT(test::refusal([&] { lower_kernel(module, "helper"); }, ErrorKind::NotFound),
              HasSubstr("no kernel helper"));
}

// With UPDATE_DOCS=1 in the environment, it first writes them there.
TEST(CoveragePage, EndsWithTheTableOfInstructions) {
  const std::string tables = coverage_tables();
  if (std::getenv("UPDATE_DOCS") != nullptr) {
    const std::string page = read_file(COVERAGE_PAGE);
    write_file(COVERAGE_PAGE, page.substr(0, page.find(tables.substr(0, tables.find('\n')))) + tables);
  }
  EXPECT_TRUE(read_file(COVERAGE_PAGE).ends_with(tables)) << "Run UPDATE_DOCS=1 build/tests/lower_test.";
}

struct Refused {
  std::string statements;
  std::string reason;
  std::string declarations;
};

void expect_refusals(ErrorKind kind, const std::vector<Refused>& cases) {
  for (const Refused& refused : cases) {
    SCOPED_TRACE(refused.statements);
    EXPECT_THAT(test::refusal([&] { lower_statements(refused.statements, refused.declarations); }, kind),
                HasSubstr(refused.reason));
  }
}

// Each function calls the one before it `calls` times.
std::string nested_functions(int depth, int calls) {
  std::string text = ".func f0() { .reg .b32 r; }";
  for (int level = 1; level <= depth; ++level) {
    text += fmt::format(".func f{}() {{", level);
    for (int i = 0; i < calls; ++i) text += fmt::format("call f{};", level - 1);
    text += "}";
  }
  return text;
}

TEST(Refusal, OfWhatCannotBeRun) {
  expect_refusals(ErrorKind::Unsupported,
                  {{"add.rn.u32 r, r, r;", "this `add` with .rn"},
                   {"add.ftz.f64 w, w, w;", "this `add` with .ftz"},
                   {"add.u32.u32 r, r, r;", "this `add` with .u32"},
                   {"ld.global.novel.u32 r, [w];", "this `ld` with .novel"},
                   {"cvt.rz.ue8m0x2.f32 r, r, r;", "this `cvt` with .ue8m0x2"},
                   {"cvt.rs.f16x2.f32 r, r, r, r;", "only with a rounding"},
                   {"ld.relaxed.gpu.shared.b128 w, [w];", "128 bits"},
                   {"tex.2dms.v4.s32.s32 {r, r, r, r}, [w, {r, r, r, r}];", "multi-sample"},
                   {"tex.1d.v4.s32.s32 {r, r, r, r}, [w, w, {r}];", "samplers"},
                   {"tex.1d.v4.f32.f32 {r, r, r, r}, [w, {r}], r;", "depth comparisons"},
                   {"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [w, {r}], [r];", "tensors"},
                   {"mov.u32 r, %gridid;", "`%gridid`"},
                   {"ld.global.u32 r, [r];", "64 bits"},
                   {"ld.lock_free.global.u32 r, [w];", "this `ld` with .lock_free"},
                   {"call absent;", "the function absent", ".extern .func absent();"},
                   {"ld.u32 r, [x];", "no module defines the variable x", ".extern .global .u32 x;"},
                   {"call f1000;", "nested more than", nested_functions(1000, 1)},
                   // Each of these functions is too small to share.
                   {"call f2;", "with every call inlined", nested_functions(2, 500)}});
}

TEST(Refusal, OfWhatBreaksTheRules) {
  expect_refusals(ErrorKind::InvalidPtx,
                  {{"frobnicate r;", "m.ptx:5: `frobnicate r`: `frobnicate` is not a PTX instruction"},
                   {"bar.sync 16;", "below 16"},
                   {"tex.a2d.v4.s32.s32 {r, r, r, r}, [w, {r, r}];", "3 to 4 elements"},
                   {"txq.width.b32 r, [x];", "neither a .texref", ".global .u64 x;"},
                   {"suld.b.1d.v4.b64.trap {w, w, w, w}, [w, {r}];", "at most 16 bytes"},
                   {"bar.arrive 1;", "at least 2 operands"},
                   {"cp.async.ca.shared.global [r], [w], 12;", "4, 8 or 16"},
                   {"mbarrier.init.global.b64 [w], 1;", "in shared memory"},
                   {"add r, r, r;", "expected a type"},
                   {"mul.u32 r, r, r;", "expected .lo"},
                   {"add.u32 r, r;", "at least 3 operands"},
                   {"add.u32 r, r, r, r;", "expected 3 operands, but found 4"},
                   {"add.u32 r, r, w;", "32 bits, but `w` has 64"},
                   {"add.u32 r, r, nowhere;", "`nowhere` is not declared"},
                   {"add.u32 r, r, -r;", "cannot be negated"},
                   {"add.u32 r, r, 1.5;", "does not suit"},
                   {"add.u32 1, r, r;", "destination to be a register"},
                   {"mov.u32 r, r.x;", "no element .x"},
                   {"mov.u64 w, %anywarp_print_buffer;", "is not declared"},
                   {"mov.b64 w, {r, r, r};", "3 parts"},
                   {"@r ret;", "expected a predicate"},
                   {"bra nowhere;", "expected a label"},
                   {"ld.global.v4.u32 {r, r}, [w];", "a vector of 4"},
                   {"ld.shared.u32 r, [in];", "another state space"},
                   {"st.param.u32 [in], r;", "cannot be written"},
                   {".param .b32 a; st.param.b32 [a+4], r;", "outside `a`"},
                   {".local .b8 huge[1 << 20];", "bytes of local memory"},
                   {"call w, r;", "expected a .callprototype"},
                   {"t: .callprototype _ (.param .b32 _); call w, t;", "the prototype has 1 parameters"},
                   {"t: .callprototype (.param .b8 _[1 << 30]) _; call (_), w, t;", "too many to pass"},
                   {"alloca.u64 w, 8, 3;", "power of two"},
                   {"call f, (w);", "has 4 bytes, but the call gives it 8", ".func f(.param .b32 a) {}"},
                   {"call f;", "has 1 parameters", ".func f(.param .b32 a) {}"},
                   {"call f;", "kernel k cannot run: m.ptx:4: malformed PTX", ".func f() { ? }"}});
}

// Runs one thread of a kernel that calls vprintf `times` times, with the arguments laid out as nvcc would.
template <typename... Arguments>
int device_printf(std::vector<std::byte>& buffer, int times, const char* format, Arguments... arguments) {
  static const ir::Function kernel = passes::structurize(lower_kernel(module_of(R"(
    .entry k(.param .u64 format, .param .u64 arguments, .param .u64 result) {
      .reg .b64 w; .reg .b32 r;
      call (r), vprintf, (format, arguments);
      ld.param.u64 w, [result]; st.u32 [w], r;
    })"),
                                                                      "k")
                                                             .graph);
  std::vector<std::byte> packed;
  (test::append_argument(packed, arguments), ...);
  int result = 0;
  for (int i = 0; i < times; ++i) test::run(kernel, {}, format, packed, &result, buffer);
  return result;
}

std::vector<std::byte> new_buffer(size_t bytes) {
  std::vector<std::byte> buffer(bytes, std::byte{0xcc});
  initialize_print_buffer(buffer);
  return buffer;
}

template <typename... Arguments>
void expect_as_host(const char* format, Arguments... arguments) {
  std::vector<std::byte> buffer = new_buffer(1024);
  EXPECT_EQ(device_printf(buffer, 1, format, arguments...), sizeof...(arguments)) << format;
  char expected[512];
  const int size = std::snprintf(expected, sizeof expected, format, arguments...);
  EXPECT_THAT(drain_print_buffer(buffer), FieldsAre(std::string(expected, size), "", false));
}

TEST(Print, FormatsAsTheHostDoes) {
  const char unterminated[] = {'a', 'b', 'c'};
  expect_as_host("%d %i %u %o %x %X %c%c 100%%\n", -1, 2, -3, 8, 255, 255, int{'a'}, 0);
  expect_as_host("%hhd %hu %d %ld %d %llx %zu", 0x180, 0x18000, 1, -(1L << 40), 2, ~0ULL, size_t{1} << 33);
  expect_as_host("%+08.3f|% e|%-12G|%#.0f|%a|%lf", 1.5, 1e100, 1e-10, 2.0, 0.75, -1.0 / 0.0);
  expect_as_host("%*d|%*d|%.*f|%.*f|%0*.*x", 5, 1, -5, 2, 1, 2.25, -1, 2.25, 6, 3, 10);
  expect_as_host("%s|%8s|%.2s|%.*s|%s|%p", "text", "", "cut", 3, &unterminated[0], "%d", &unterminated[0]);
}

TEST(Print, SurvivesWhatCLeavesUndefined) {
  std::vector<std::byte> buffer = new_buffer(1024);
  EXPECT_EQ(device_printf(buffer, 1, nullptr), -1);
  EXPECT_EQ(device_printf(buffer, 1, "%s %n %y %1.2.3s %d %", nullptr, "skipped", 4), 3);
  EXPECT_EQ(drain_print_buffer(buffer).output, "(null) %n %y %1.2.3s 4 %");
}

TEST(Print, ReportsAFullBufferAndStartsAgain) {
  std::vector<std::byte> buffer = new_buffer(64);
  EXPECT_EQ(device_printf(buffer, 10, "%d,", 7), 1);
  EXPECT_THAT(drain_print_buffer(buffer), FieldsAre("7,7,7,7,", HasSubstr("6 messages"), false));
  EXPECT_THAT(drain_print_buffer(buffer), FieldsAre("", "", false));
  device_printf(buffer, 1, "again");
  EXPECT_THAT(drain_print_buffer(buffer), FieldsAre("again", "", false));
}

constexpr std::string_view varied_module = R"(
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.global .align 8 .u64 table[2] = {generic(table)+8, pick};
.const .v2 .f32 scale[] = {{1.5, 0f3F800000}};
.extern .shared .align 16 .b8 dynamic[];
.func (.param .align 8 .b8 out[16]) pick(.param .align 8 .b8 in[16], .reg .pred first) {
  .reg .b64 w<2>; .reg .b16 h;
  ld.param.v2.b64 {w0, w1}, [in]; ld.param.u8 h, [in+3];
  @first mov.u64 w0, in; @first call (out), pick, (in, first);
  st.param.b64 [out], w0; st.param.b16 [out+8], h;
}
.visible .entry k(.param .u64 .ptr .global .align 4 data, .param .u32 n) .maxntid 256, 1, 1 {
  .reg .pred p<3>; .reg .b32 r<6>; .reg .f32 f<3>; .reg .b64 w<4>; .reg .v4 .u16 v; .reg .f64 d; .reg .b128 q;
  .local .align 4 .b8 stack[16]; .shared .u32 tile[4][8];
  .loc 1 2 3, function_name a, inlined_at 1 2 3
  ld.param.u64 w0, [data]; cvta.to.global.u64 w1, w0; mov.u32 r0, %tid.x;
  mad.wide.s32 w1, r0, (2 + 2), w1; ld.global.nc.v4.u16 v, [w1+-8]; mov.b32 r1, {v.x, v.w};
again:
  ld.const.v2.f32 {f0, _}, [scale]; fma.rn.ftz.sat.f32 f1, f0, 0.5, f0; cvt.rzi.s16.f32 r2, f1;
  cvt.f64.f32 d, f1; rcp.approx.ftz.f64 d, d; mov.b128 q, {w0, w1}; st.b128 [w0], q;
  setp.ltu.and.f32 p0|p1, f0, f1, !p2; set.le.u32.f16x2 r3, r1, r2; selp.b32 r3, r1, f1, p0;
  bfe.s32 r3, r3, 4, r0; prmt.b32.f4e r3, r3, r1, r0; lop3.b32 r4, r1, r2, r3, 0xE8; shr.s64 w2, w1, r0;
  add.cc.u32 r4, r4, r1; madc.hi.u32 r4, r4, r1, r2; div.s32 r4, r4, r1; cvt.sat.u8.s32 r4, r4;
  @p0 atom.shared.cas.b32 r5, tile[r0], r1, r2; st.volatile.shared.u32 [dynamic+4], r5;
  cvta.local.u64 w3, stack; isspacep.global p2, w3; bar.red.popc.u32 r5, 0, !p2;
  { .param .align 8 .b8 a[16]; .param .align 8 .b8 b[16];
    st.param.v2.b32 [a], {r4, 1}; call.uni (b), pick, (a, p1); ld.param.b64 w2, [b+8]; }
  targets: .branchtargets again, done;
  @!p1 brx.idx r5, targets;
  call (r0), vprintf, (w2, 0);
  { .param .align 8 .b8 c[16]; callees: .calltargets pick; call (c), w2, (c, p0), callees; }
  stacksave.u32 r1; alloca.u64 w3, w2, 16; stackrestore.u32 r1;
done:
  membar.gl; @p0 exit; trap;
})";

// Replaces, removes or repeats a word or a character.
void mutate(std::string& text, std::mt19937& random) {
  const auto pick = [&]() -> std::pair<size_t, size_t> {
    constexpr std::string_view separators = " \n.,;[]{}()";
    const size_t place = random() % text.size();
    if (random() % 4 == 0 || separators.contains(text[place])) return {place, 1};
    const size_t start = text.find_last_of(separators, place) + 1;
    return {start, text.find_first_of(separators, place) - start};
  };
  const auto [from, from_size] = pick();
  const auto [to, to_size] = pick();
  const std::string part = random() % 8 == 0 ? std::string(random() % 2, static_cast<char>(random()))
                                             : text.substr(from, from_size);
  text.replace(to, random() % 8 == 0 ? 0 : to_size, part);
}

// Anything but Error, such as a broken invariant, fails the test.
TEST(Mutation, GivesValidIrOrAnError) {
  std::mt19937 random(1);
  int lowered = 0;
  int refused = 0;
  for (int round = 0; round < 10000; ++round) {
    std::string text(varied_module);
    for (int count = round == 0 ? 0 : 1 + round % 2; count > 0; --count) mutate(text, random);
    ir::Graph graph;
    try {
      const ptx::LinkedModule module = module_of(text);
      lower_variables(module);
      graph = lower_kernel(module, "k").graph;
    } catch (const Error& error) {
      ASSERT_NE(round, 0) << error.what();
      ++refused;
      continue;
    }
    ASSERT_EQ(ir::validate(passes::structurize(std::move(graph))), std::nullopt) << text;
    ++lowered;
  }
  EXPECT_GT(lowered, 200);
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace anywarp::lower
