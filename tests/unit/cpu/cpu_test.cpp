#include <gmock/gmock.h>

#include <cfenv>

#include "compiler/pipeline.h"
#include "target/llvm/compile.h"
#include "target/llvm/legalize.h"
#include "target/llvm/loaded_kernel.h"
#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using llvm_target::Host;
using llvm_target::Output;

unsigned lanes_for(uint64_t seed) { return std::array{0U, 1U, 4U, 8U, 16U, 32U, 32U}[seed % 7]; }

template <typename... Arguments>
void run_natively(const ir::Function& function, const Host& host, unsigned lanes, Dim3 grid,
                  Arguments&&... arguments) {
  std::vector<std::byte> buffer;
  (append_argument(buffer, arguments), ...);
  const llvm_target::LoadedKernel kernel(llvm_target::compile(function, host, Output::Object, lanes));
  llvm_target::LoadedKernel::Launch launch{buffer.data(), grid};
  kernel.run(function.name, launch, 0, grid.volume());
}

TEST(Legalize, KeepsTheMeaningOfRandomKernels) {
  for (const uint64_t seed : seeds(400)) {
    const RandomKernel kernel(seed, seed % 3 == 0);
    ir::Function function = compiler::prepare(kernel.graph, kernel.block);
    std::vector<uint64_t> memory = kernel.memory;
    ASSERT_NO_THROW({
      llvm_target::legalize(function, {}, lanes_for(seed));
      require_valid(function);
      run(function, {.grid = kernel.grid, .seed = seed, .loop_limit = 1 << 24}, memory);
    }) << "seed "
       << seed;
    ASSERT_EQ(function.block.volume(), 1);
    ASSERT_TRUE(memory == kernel.expected()) << "seed " << seed;
  }
}

TEST(Compile, KeepsTheMeaningOfRandomKernels) {
  for (const uint64_t seed : seeds(60)) {
    const RandomKernel kernel(seed, seed % 3 == 0);
    std::vector<uint64_t> memory = kernel.memory;
    const Host host = seed % 5 == 0 ? Host{"generic"} : llvm_target::this_host();
    run_natively(compiler::prepare(kernel.graph, kernel.block), host, lanes_for(seed), kernel.grid, memory);
    ASSERT_TRUE(memory == kernel.expected()) << "seed " << seed;
  }
}

// The product is denormal, and reaches memory directly, through a choice, and through more arithmetic.
TEST(Compile, FlushesAsTheInterpreterDoes) {
  const ir::Function function = parse(
      "kernel k block(8, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %t = thread_id.x; %w: i64 = "
      "extend_u %t;"
      "%o = mul %w, 16; %q = add %p, %o; %a: f32, %b: f32 = load.global %q; %product = fmul.flush %a, %b;"
      "%hidden = fmul.flush %b, %a; %sum = fadd.flush %hidden, 0x00800000:f32; %less = fless.flush %a, %b;"
      "%least = select %less, %a, %b; %chosen = select %less, %product, %a;"
      "store.global %q, %product, %sum, %least, %chosen }");
  const std::vector<std::array<uint32_t, 2>> pairs = {{0x0080'0000, 0x3f00'0000}, {0x8080'0000, 0x3f00'0000},
                                                      {0x0080'0000, 0x3f7f'ffff}, {0x0000'0001, 0x7f00'0000},
                                                      {0x3f80'0000, 0x8000'0001}, {0x0000'0002, 0x0000'0001},
                                                      {0x1f80'0000, 0x1f80'0000}, {0x4000'0000, 0x4040'0000}};
  std::vector<uint32_t> expected;
  for (const auto [a, b] : pairs) expected.insert(expected.end(), {a, b, 0, 0});
  std::vector<uint32_t> found = expected;
  run(function, {}, expected);
  run_natively(function, llvm_target::this_host(), 0, {}, found);
  EXPECT_EQ(found, expected);
}

TEST(Compile, IgnoresTheRoundingModeOfTheThreadAndRestoresIt) {
  const ir::Function function = parse(
      "kernel k block(1, 1, 1) parameters(8) { %p: i64 = load.parameter 0; %a: f32 = load.global %p;"
      "%sum = fadd %a, 1e-20; store.global %p, %sum }");
  std::vector<float> number = {1};
  std::fesetround(FE_UPWARD);
  run_natively(function, llvm_target::this_host(), 0, {}, number);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_UPWARD);
  EXPECT_EQ(number[0], 1);
}

}  // namespace
}  // namespace anywarp::test
