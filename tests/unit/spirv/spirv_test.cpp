#include "target/spirv/spirv.h"

#include <gmock/gmock.h>

#include "device/interpreter/legalized_launch.h"
#include "ir/builder.h"
#include "support/file.h"
#include "unit/compiler/scratch_folder.h"
#include "unit/random_kernel.h"
#include "unit/refusal.h"
#include "unit/run_ir.h"
#include "unit/spirv/samples/samples.h"

namespace anywarp::test {
namespace {

using ir::Op;
using spirv::Addressing;
using testing::ElementsAre;
using testing::HasSubstr;

spirv::Description rich() { return *spirv::builtin_description("gfx1100"); }

// The least device that can run every sample.
spirv::Description poor() {
  return {.name = "poor",
          .features = {.float64 = true, .global_atomics64 = true, .shared_atomics64 = true},
          .behaviour = {.speculates_loads = true},
          .max_threads = 1024,
          .subgroup_size = 8};
}

spirv::Description with_lanes(spirv::Description device, unsigned lanes) {
  device.subgroup_size = lanes;
  return device;
}

unsigned count(const ir::Function& function, Op op) {
  unsigned found = 0;
  ir::walk(function.body, [&](const ir::Instruction& instruction) { found += instruction.op == op ? 1 : 0; });
  return found;
}

uint64_t address_of(const void* data) { return reinterpret_cast<uint64_t>(data); }

// Interprets the legalised kernel, with its memory in a window that is far from where the memory really is.
void check_legalized(const Sample& sample, const spirv::Description& device, spirv::Variant variant,
                     uint64_t seed) {
  SCOPED_TRACE(
      fmt::format("{} on {} with {} lanes", sample.function.name, device.name, device.subgroup_size));
  ir::Function function = sample.function;
  const spirv::Interface kernel = spirv::legalize(function, device, variant);
  require_valid(function);
  EXPECT_LE(function.parameter_bytes, device.push_constant_bytes);
  EXPECT_LE(function.shared_bytes, device.shared_bytes);

  std::vector<uint64_t> memory = sample.memory;
  constexpr uint64_t pointer = uint64_t{0x1234} << 40;
  const unsigned lanes = kernel.subgroup_size != 0 ? kernel.subgroup_size : 1U << seed % 7;
  const device::LegalizedLaunch launch(
      function, kernel,
      {sample.grid, sample.arguments(pointer), sample.dynamic_shared_bytes, lanes, seed, 1'000'000},
      {.window_start = pointer, .window_distance = address_of(memory.data()) - pointer});
  EXPECT_NO_THROW(launch.run(0, sample.grid.volume()));
  const size_t wrong = std::ranges::mismatch(memory, sample.expected).in1 - memory.begin();
  EXPECT_EQ(wrong, memory.size());
}

TEST(Legalize, KeepsTheMeaningOfEachKindOfOperation) {
  uint64_t seed = 0;
  for (const Sample& sample : written_samples()) {
    check_legalized(sample, rich(), {}, ++seed);
    check_legalized(sample, poor(), {Addressing::Tested}, ++seed);
  }
}

TEST(Legalize, KeepsTheMeaningOfRandomKernels) {
  for (const uint64_t seed : seeds(300)) {
    check_legalized(random_sample(seed), seed % 2 == 0 ? rich() : poor(),
                    {.addressing = static_cast<Addressing>(seed % 3), .suspects = seed / 6 % 2}, seed);
  }
}

TEST(Warps, AgreeAtEveryWidth) {
  for (const Sample& sample : warp_samples()) {
    for (unsigned lanes = 1; lanes <= 64; lanes *= 2)
      check_legalized(sample, with_lanes(rich(), lanes), {}, lanes);
  }
}

TEST(Warps, OfRandomKernelsAgreeAtEveryWidth) {
  for (const uint64_t seed : seeds(40)) {
    const Sample sample = random_sample(seed, true);
    for (const unsigned lanes : {4U << seed % 3, 32U, 64U}) {
      check_legalized(sample, with_lanes(seed % 4 == 3 ? poor() : rich(), lanes),
                      {static_cast<Addressing>(seed / 3 % 3)}, seed);
    }
  }
}

TEST(SharedMemory, IsSpiltPastWhatTheDeviceHas) {
  check_legalized(large_shared_sample(3), rich(), {.spills = true}, 1);
  check_legalized(large_shared_sample(3), poor(), {.spills = true}, 2);
  // So little stays on the device that every kind of access meets both parts.
  for (const uint64_t seed : seeds(30)) {
    spirv::Description device = with_lanes(seed % 2 == 0 ? rich() : poor(), 8U << seed % 4);
    device.shared_bytes = 128 << seed % 5;
    check_legalized(random_sample(seed, seed % 3 == 0), device, {.spills = true}, seed);
  }
}

TEST(Emit, GivesModulesThatSpirvValAccepts) {
  const ScratchFolder folder;
  size_t modules = 0;
  const auto add = [&](ir::Function function, const spirv::Description& device, Addressing addressing) {
    const spirv::Interface kernel = spirv::legalize(function, device, {addressing});
    write_file(fmt::format("{}/{}.{}.spv", folder.path(), function.name, ++modules),
               spirv::emit(function, kernel, device));
  };
  spirv::Description complete = rich();
  complete.features.global_float_add32 = complete.features.global_float_add64 =
      complete.features.shared_float_add64 = complete.features.maximal_reconvergence = true;
  complete.features.fma32 = complete.features.fma64 = true;
  for (const Sample& sample : written_samples()) {
    add(sample.function, complete, Addressing::Window);
    add(sample.function, poor(), Addressing::Tested);
  }
  for (const uint64_t seed : seeds(100))
    add(random_sample(seed).function, seed % 2 == 0 ? rich() : poor(), static_cast<Addressing>(seed % 3));
  for (const unsigned lanes : {8, 32, 64}) {
    for (const Sample& sample : warp_samples())
      add(sample.function, with_lanes(complete, lanes), Addressing::Window);
    for (const uint64_t seed : seeds(4))
      add(random_sample(seed, true).function, with_lanes(complete, lanes), Addressing::Tested);
  }
  const std::string command = fmt::format(
      R"(for module in '{}'/*; do '{}' --target-env vulkan1.2 "$module" || {{ echo "$module"; exit 1; }}; done)",
      folder.path(), ANYWARP_SPIRV_VAL);
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
}

ir::Function legalized(const std::string& body, const spirv::Description& device = rich(),
                       Addressing addressing = Addressing::Window) {
  ir::Function function = wrap_kernel("sample", body);
  spirv::legalize(function, device, {addressing});
  return function;
}

TEST(Jumps, NeedNoFlagsInCommonShapes) {
  const ir::Function function = legalized(R"(
    block @done {
      %out = less_u 99, %t; if %out { break @done }
      loop @l (%i = 0) { store.global %own, %i; %j = add %i, 1; %more = less_u %j, %t; if %more { continue @l %j }; break @l }
      store.global %memory, 1
    }
    store.global %own, 2)");
  EXPECT_EQ(count(function, Op::If), 2);
  EXPECT_EQ(count(function, Op::Loop), 1);
  EXPECT_EQ(count(function, Op::Select) + count(function, Op::Xor), 0);
}

TEST(Jumps, OfAnyNumberStayWithinTheNestingLimit) {
  std::string body = "block @b {\n";
  for (int i = 0; i < 3000; ++i)
    body += fmt::format(
        "%v{0}: i32 = load.shared 0; %c{0} = equal %v{0}, 1; if %c{0} {{ break @b }}; store.shared 0, {0}\n",
        i);
  EXPECT_EQ(count(legalized(body + "}; store.global %own, 1"), Op::If), 3000);
}

TEST(Jumps, ThatWouldNestTooDeeplyAreRefused) {
  std::string body = "%few = less_u %t, 9; block @b {\n";
  for (int i = 0; i < 1100; ++i) {
    body += fmt::format(
        "if %few {{ %v{0}: i32 = load.shared 0; %c{0} = equal %v{0}, 1; if %c{0} {{ break @b }} }}; "
        "store.shared 0, {0}\n",
        i);
  }
  EXPECT_THAT(refusal([&] { legalized(body + "}; store.global %own, 1"); }, ErrorKind::Unsupported),
              HasSubstr("nests branches"));
}

TEST(Barriers, CostNoVoteWhereIdleThreadsCanCount) {
  const std::string loop =
      "%n: i32 = load.parameter 8; loop @l (%i = 0) { barrier; store.global %own, %i; %j = add %i, 1;"
      "%more = less_u %j, %n; if %more { continue @l %j }; break @l }\n";
  const std::string leave = "%out = less_u 9, %t; if %out { exit }\n";
  EXPECT_EQ(count(legalized(loop + leave), Op::Barrier), 1);
  EXPECT_EQ(count(legalized(leave + "barrier"), Op::Barrier), 1);
  const ir::Function function = legalized(leave + loop);
  ir::walk(function.body, [](const ir::Instruction& instruction) {
    if (instruction.op != Op::Loop) return;
    EXPECT_FALSE(
        ir::contains(instruction, [](const ir::Instruction& nested) { return nested.op == Op::Atomic; }));
  });
}

unsigned count_at_width(const std::string& body, unsigned lanes, Op op) {
  ir::Function function = wrap_kernel("sample", body, {32, 2, 1});
  spirv::legalize(function, with_lanes(rich(), lanes));
  return count(function, op);
}

TEST(Warps, PayOnlyForWhatTheyUse) {
  const auto shuffles = [](const std::string& source) {
    return count_at_width(
        "%v: i32 = load.global %own;" + source + "; %r = shuffle %v, %s; store.global %own, %r", 8,
        Op::Shuffle);
  };
  EXPECT_EQ(shuffles("%s = xor %tx, 3"), 0);
  EXPECT_EQ(shuffles("%s = xor %tx, 5"), 4);
  EXPECT_EQ(shuffles("%s = add 0, 7"), 1);
  EXPECT_EQ(shuffles("%s = and %v, 31"), 16);

  const std::string vote = "%b = ballot true; warp_barrier; warp_barrier; store.global %own, %b";
  EXPECT_EQ(count_at_width(vote, 8, Op::Ballot), 1);
  EXPECT_EQ(count_at_width(vote, 8, Op::WarpBarrier), 1);
  EXPECT_EQ(count_at_width(vote, 8, Op::If), 0);
  EXPECT_EQ(count_at_width(vote, 64, Op::Store), 1);
  EXPECT_EQ(count_at_width("store.global %own, 1", 8, Op::Store), 1);
}

TEST(Warps, AloneAreRefusedWithoutSubgroups) {
  for (const unsigned lanes : {0, 12, 128}) {
    EXPECT_EQ(count_at_width("store.global %own, 1", lanes, Op::Store), 1);
    EXPECT_THAT(refusal([&] { count_at_width("warp_barrier", lanes, Op::Store); }, ErrorKind::Unsupported),
                HasSubstr("kernel sample uses warp operations"));
  }
}

TEST(Barriers, ThatAnExitedThreadMissesAreReported) {
  const ir::Function function =
      parse("kernel k block(64, 1, 1) { %t = thread_id.x; %c = less_u %t, 32; if %c { exit }; barrier }");
  EXPECT_THAT(refusal([&] { device::LegalizedLaunch(function, {}, {}).run(0, 1); }, ErrorKind::Trap),
              HasSubstr("missed by exiting"));
}

spirv::Interface interface_of(const std::string& body) {
  ir::Function function =
      wrap_kernel("sample", "%n: i64 = load.parameter 8; %unused: i64 = load.parameter 16\n" + body);
  return spirv::legalize(function, rich());
}

TEST(Pointers, AreTracedToEveryArgumentThatTheyDependOn) {
  const spirv::Interface kernel = interface_of(
      "%step = shl %n, 2; loop @l (%p = %own) { store.global %p, %unused; %q = add %step, %p; continue @l %q "
      "}");
  EXPECT_THAT(kernel.traced_words, ElementsAre(0, 8));
  EXPECT_THAT(kernel.pointer_words, ElementsAre(0));
}

TEST(Pointers, AreNotTracedThroughWhatTheHostCannotSee) {
  for (const std::string source :
       {"%d: i64 = load.global %own", "%d = shl %t64, 32", "%d = mul %t64, 0x100000000",
        "%d = add %t64, 0x7f0000000000", "%e: f64 = load.global %own; %d: i64 = bitcast %e"}) {
    EXPECT_THAT(interface_of(source + "; %p = add %n, %d; store.global %p, 1").traced_words,
                testing::Not(testing::Contains(8)))
        << source;
  }
}

TEST(Pointers, WithOneBaseShareOneTest) {
  const ir::Function function = legalized(
      "%p: i64 = load.global %own; %a = add %p, 4; %b = add %p, %t64; store.global %p, 1; store.global %a, "
      "2; store.global %b, 3:i8",
      rich(), Addressing::Traced);
  EXPECT_EQ(std::ranges::count(function.body.instructions, Op::LessU, &ir::Instruction::op), 1);
}

TEST(Pointers, AreTestedOnlyIfTheyDependOnASuspect) {
  const auto tests = [](uint64_t suspects) {
    ir::Function function = wrap_kernel("sample", R"(
      %optional: i64 = load.parameter 8; %offset: i64 = load.parameter 16; %p = add %optional, %offset
      store.global %p, 1; store.global %memory, 2)");
    spirv::legalize(function, rich(), {.addressing = Addressing::Traced, .suspects = suspects});
    return std::ranges::count(function.body.instructions, Op::LessU, &ir::Instruction::op);
  };
  EXPECT_EQ(tests(0b000), 0);
  EXPECT_EQ(tests(0b001), 1);
  EXPECT_EQ(tests(0b100), 1);
  EXPECT_EQ(tests(0b011), 2);
}

// More pointers than the push constants hold: the host translates the first, and the kernel the rest.
TEST(Pointers, AreTranslatedByTheHostWhileThereIsRoom) {
  constexpr uint64_t pointers = 24;
  constexpr uint64_t distance = uint64_t{0x1234} << 32 | 0xffff'ff00;
  std::vector<uint32_t> memory(pointers);
  std::vector<uint64_t> arguments;
  std::string body;
  for (uint64_t i = 0; i < pointers; ++i) {
    arguments.push_back(address_of(&memory[i]) - distance);
    body += fmt::format("%p{0}: i64 = load.parameter {1}; store.global %p{0}, {0}\n", i, 8 * i);
  }
  for (const spirv::Description& device : {rich(), poor()}) {
    ir::Function function =
        parse(fmt::format("kernel k block(1) parameters({}) {{ {} }}", 8 * pointers, body));
    const spirv::Interface kernel = spirv::legalize(function, device);
    EXPECT_THAT(kernel.pushed_words, testing::Contains(kernel.translated_offset()));
    std::ranges::fill(memory, 99);
    device::LegalizedLaunch(function, kernel, {.arguments = std::as_bytes(std::span(arguments))},
                            {.window_distance = distance})
        .run(0, 1);
    for (uint64_t i = 0; i < pointers; ++i) EXPECT_EQ(memory[i], i);
  }
}

TEST(Rotations, OfSumsKeepTheirConstantInside) {
  const std::string body = R"(%a: i32 = load.global %own; %s = add %a, %t; %u = add %s, 0x5a827999
    %l = shl %u, 5; %r = shr_u %u, 27; %v = or %l, %r; store.global %own, %v)";
  const auto constant_is_added_first = [](const std::string& text) {
    const ir::Function function = legalized(text);
    const auto& code = function.body.instructions;
    const auto sum = std::ranges::find_if(code, [&](const ir::Instruction& instruction) {
      return instruction.op == Op::Add && function.constant_bits(instruction.operands[1]) == 0x5a827999;
    });
    return sum != code.end() && std::next(sum)->op == Op::Add && std::next(sum)->operands[0] == sum->result();
  };
  EXPECT_TRUE(constant_is_added_first(body));
  EXPECT_FALSE(constant_is_added_first(body + "; store.global %memory, %s"));
}

TEST(Legalize, KeepsApproximationsOnlyIfTheProbeFoundThemAccurate) {
  for (const bool is_accurate : {false, true}) {
    spirv::Description device = rich();
    device.behaviour.accurate_reciprocals = is_accurate;
    const ir::Function function =
        legalized("%x: f32 = load.global %own; %y = rsqrt_approx %x; store.global %own, %y", device);
    EXPECT_EQ(std::ranges::count(function.body.instructions, Op::RsqrtApprox, &ir::Instruction::op),
              is_accurate ? 1 : 0);
  }
}

TEST(Legalize, RefusesByNameWhatHasNoFallback) {
  ir::Function large = wrap_kernel("large", "", {256, 1, 1});
  EXPECT_THAT(refusal([&] { spirv::legalize(large, {}); }, ErrorKind::OutOfResources),
              HasSubstr("256 threads"));
}

TEST(Description, SurvivesJson) {
  for (const std::string& name : spirv::builtin_description_names()) {
    const std::string text = to_json(*spirv::builtin_description(name));
    EXPECT_THAT(text, HasSubstr(name));
    EXPECT_EQ(to_json(spirv::from_json(text)), text);
  }
  EXPECT_FALSE(spirv::builtin_description("voodoo"));
}

TEST(Description, TakesOptionalFieldsThatAreAbsentAsFalse) {
  std::string text = to_json(*spirv::builtin_description("navi21"));
  for (const std::string_view name : {"device_clock", "dot_product", "adds16", "fuses16", "narrows_slowly"})
    text.replace(text.find(name), 1, "_");
  const spirv::Description read = spirv::from_json(text);
  EXPECT_FALSE(read.features.device_clock || read.behaviour.adds16 || read.behaviour.fuses16);
  EXPECT_TRUE(read.behaviour.keeps_denormals16);
}

TEST(Description, NamesWhatIsWrongInJson) {
  const auto message = [](const std::string& right, const std::string& wrong) {
    std::string text = to_json(rich());
    text.replace(text.find(right), right.size(), wrong);
    return refusal([&] { spirv::from_json(text); }, ErrorKind::InvalidValue);
  };
  EXPECT_THAT(message("{", "["), HasSubstr("not a JSON object"));
  EXPECT_THAT(message("float64", "double"), HasSubstr("/features/float64"));
  EXPECT_THAT(message("256", "\"256\""), HasSubstr("/limits/push_constant_bytes"));
  EXPECT_THAT(message("256", "4"), HasSubstr("from 128"));
}

}  // namespace
}  // namespace anywarp::test
