#include "device/vulkan/vulkan.h"

#include <gmock/gmock.h>

#include <random>

#include "compiler/program.h"
#include "container/image.h"
#include "device/vulkan/slicer.h"
#include "device/vulkan/vulkan_device.h"
#include "support/file.h"
#include "unit/random_kernel.h"
#include "unit/refusal.h"
#include "unit/run_ir.h"
#include "unit/spirv/samples/samples.h"

namespace anywarp::test {
namespace {

using device::Address;
using device::MemoryKind;
using spirv::Addressing;
using testing::HasSubstr;
using vulkan::Trust;

Address address_of(const void* data) { return reinterpret_cast<Address>(data); }

Settings with_switches(std::string_view list) {
  Settings switches = settings();
  for (const std::string& name : split_list(list)) switches.debug.push_back(name);
  return switches;
}

// The first Vulkan device, with more ANYWARP_DEBUG switches, and a queue.
struct Rig {
  explicit Rig(std::string_view list = "")
      : switches(with_switches(list)), device(vulkan::list_adapters(switches).at(0), switches) {}

  const vulkan::Kernel& load(const ir::Function& function) {
    const auto compile = [this, function](spirv::Variant variant) {
      return vulkan::compile(function, device.description(), variant);
    };
    return *kernels.emplace_back(std::make_unique<vulkan::Kernel>(
        device.context(), vulkan::Source{function.name, function.block, compile}));
  }

  // Queues a launch, and tells how it will address memory.
  Trust launch(const vulkan::Kernel& kernel, std::vector<uint64_t> words, Dim3 grid = {}) const {
    words.resize(57);
    const device::Launch launch{&kernel, grid, 0, std::as_bytes(std::span(words))};
    queue->launch(launch);
    return kernel.choose(launch, device.memory()).trust;
  }

  uint32_t read(Address address) const {
    uint32_t word = 0;
    queue->copy({address_of(&word), address, sizeof word});
    queue->finish();
    return word;
  }

  void check(const Sample& sample, MemoryKind kind) {
    std::vector<uint64_t> result(sample.memory.size());
    const uint64_t bytes = result.size() * sizeof result[0];
    const Address memory = device.allocate(bytes, kind);
    queue->copy({memory, address_of(sample.memory.data()), bytes});
    queue->launch(
        {&load(sample.function), sample.grid, sample.dynamic_shared_bytes, sample.arguments(memory)});
    queue->copy({address_of(result.data()), memory, bytes});
    queue->finish();
    device.free(memory);
    const auto [got, wanted] = std::ranges::mismatch(result, sample.expected);
    EXPECT_TRUE(got == result.end()) << fmt::format("{}: byte {} holds {:#x}, not {:#x}",
                                                    sample.function.name, 8 * (got - result.begin()), *got,
                                                    *wanted);
  }

  Settings switches;
  vulkan::Device device;
  std::vector<std::unique_ptr<vulkan::Kernel>> kernels;
  std::unique_ptr<device::Queue> queue = device.make_queue();
};

class Modes : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Vulkan, Modes, testing::Values("", ANYWARP_VULKAN_FALLBACKS),
                         [](const auto& mode) { return mode.index == 0 ? "Default" : "Fallbacks"; });

TEST_P(Modes, RunEachKindOfOperationAsTheInterpreterDoes) {
  Rig rig(GetParam());
  for (const Sample& sample : written_samples()) rig.check(sample, MemoryKind::Device);
}

TEST_P(Modes, RunRandomKernels) {
  Rig rig(GetParam());
  for (const uint64_t seed : seeds(12)) {
    rig.check(random_sample(2 * seed + (*GetParam() == 0 ? 0 : 1)),
              seed % 4 == 3 ? MemoryKind::Pinned : MemoryKind::Device);
  }
}

TEST_P(Modes, RunWarpsAndBlocksThatWait) {
  Rig rig(GetParam());
  for (const Sample& sample : warp_samples()) rig.check(sample, MemoryKind::Device);
}

TEST(Warps, OfRandomKernelsRun) {
  Rig rig;
  for (const uint64_t seed : seeds(2)) rig.check(random_sample(seed, true), MemoryKind::Device);
}

// The blocks need more than the spill area holds, so they must take turns in it.
TEST(SharedMemory, IsSpiltPastWhatTheDeviceHas) {
  Rig rig;
  ASSERT_LT(rig.device.description().shared_bytes, rig.device.properties().shared_bytes_per_block);
  rig.check(large_shared_sample(600), MemoryKind::Device);
}

TEST(Subgroups, ThatAreMissingSpoilOnlyKernelsThatUseWarps) {
  Rig rig("without-full_subgroups");
  rig.check(written_samples()[0], MemoryKind::Device);
  EXPECT_THAT(refusal([&] { rig.load(warp_samples()[0].function); }, ErrorKind::Unsupported),
              HasSubstr("uses warp operations"));
}

// Memory of every kind, beside a model of it. Transfers pile up in the queue and depend on one another.
TEST_P(Modes, CopyAndFillAsTheHostDoes) {
  Rig rig(GetParam());
  constexpr uint64_t bytes = 10 << 20;
  std::mt19937_64 random(2);
  std::vector<uint64_t> pageable(2 * bytes / 8);
  for (uint64_t& word : pageable) word = random();
  const std::array<Address, 5> areas{rig.device.allocate(bytes, MemoryKind::Device),
                                     rig.device.allocate(bytes, MemoryKind::Device),
                                     rig.device.allocate(bytes, MemoryKind::Pinned),
                                     address_of(pageable.data()), address_of(pageable.data()) + bytes};
  std::vector<uint8_t> model(areas.size() * bytes);
  for (size_t area = 0; area < areas.size(); ++area) {
    std::memcpy(&model[area * bytes], reinterpret_cast<void*>(areas[std::max<size_t>(area, 3)]), bytes);
    if (area < 3) rig.queue->copy({areas[area], areas[3], bytes});
  }

  constexpr std::pair<uint64_t, uint64_t> shapes[] = {{1, 1},   {3, 1},     {70, 9},
                                                      {2, 300}, {20001, 3}, {(1 << 20) + 77, 1}};
  for (int step = 0; step < 200; ++step) {
    const uint32_t unit = 1 << random() % 3;
    const auto [elements, rows] = shapes[random() % std::size(shapes)];
    const uint64_t row_bytes = elements * unit;
    const auto pitch = [&] { return row_bytes + unit * (random() % 3); };
    const uint64_t to_area = random() % areas.size();
    const uint64_t to = unit * (random() % 100);
    const uint64_t to_pitch = pitch();
    uint8_t* target = &model[to_area * bytes + to];
    if (to_area < 3 && random() % 2 == 0) {
      const uint32_t pattern = random() & low_bits(8 * unit);
      rig.queue->fill({areas[to_area] + to, pattern, unit, row_bytes, rows, to_pitch});
      for (uint64_t i = 0; i < rows * elements; ++i)
        std::memcpy(target + i / elements * to_pitch + i % elements * unit, &pattern, unit);
      continue;
    }
    const uint64_t from_area = random() % areas.size();
    const uint64_t from = random() % 100 + (from_area == to_area ? bytes / 2 : 0);
    const uint64_t from_pitch = pitch();
    rig.queue->copy({areas[to_area] + to, areas[from_area] + from, row_bytes, rows, to_pitch, from_pitch});
    for (uint64_t row = 0; row < rows; ++row)
      std::memcpy(target + row * to_pitch, &model[from_area * bytes + from + row * from_pitch], row_bytes);
  }

  std::vector<uint8_t> result(model.size());
  for (size_t area = 0; area < areas.size(); ++area)
    rig.queue->copy({address_of(&result[area * bytes]), areas[area], bytes});
  rig.queue->finish();
  EXPECT_TRUE(result == model);
}

TEST_P(Modes, CopyBetweenInterleavedRows) {
  Rig rig(GetParam());
  const Address memory = rig.device.allocate(64, MemoryKind::Device);
  rig.queue->fill({memory, 0, 1, 64});
  rig.queue->fill({memory, 7, 4, 4, 8, 8});
  rig.queue->copy({memory + 4, memory, 4, 8, 8, 8});
  EXPECT_EQ(rig.read(memory + 60), 7);
}

TEST(Pointers, AreTestedOnlyWhenTheyMayLieOutsideTheWindow) {
  Rig rig;
  const auto& direct =
      rig.load(wrap_kernel("direct", "%n: i64 = load.parameter 8; %p = add %memory, %n; store.global %p, 5"));
  const auto& indirect =
      rig.load(wrap_kernel("indirect", "%p: i64 = load.global %memory; %q = add %p, 4; store.global %q, 6"));
  const Address memory = rig.device.allocate(64, MemoryKind::Device);
  const Address inside = memory + 16;
  rig.queue->copy({memory, address_of(&inside), 8});
  EXPECT_EQ(rig.launch(direct, {memory, 8}), Trust::Full);
  EXPECT_EQ(rig.launch(indirect, {memory}), Trust::Full);
  EXPECT_EQ(rig.read(memory + 8), 5);
  EXPECT_EQ(rig.read(memory + 20), 6);

  // The second base lies before its allocation, and the last offset leads from one kind of memory to another.
  const Address pinned = rig.device.allocate(64, MemoryKind::Pinned);
  const Address outside = pinned - 4;
  rig.queue->copy({memory, address_of(&outside), 8});
  EXPECT_EQ(rig.launch(direct, {memory, 8}), Trust::Full);
  EXPECT_EQ(rig.launch(indirect, {memory}), Trust::Full);
  EXPECT_EQ(rig.launch(direct, {4, pinned}), Trust::Window);
  EXPECT_EQ(rig.launch(direct, {memory, pinned + 8 - memory}), Trust::Window);
  rig.queue->finish();
  EXPECT_THAT(std::span(reinterpret_cast<uint32_t*>(pinned), 3), testing::ElementsAre(6, 5, 5));

  // This base is in the window, far from any allocation.
  EXPECT_EQ(rig.launch(direct, {memory - (1 << 30), (1 << 30) + 32}), Trust::None);
  EXPECT_EQ(rig.read(memory + 32), 5);
}

// There are more combinations than a kernel keeps variants.
TEST(Pointers, OfEveryKindMixInAnyWay) {
  Rig rig;
  constexpr unsigned count = 4;
  std::string body = "%n: i32 = load.parameter 32\n";
  for (unsigned i = 0; i < count; ++i)
    body += fmt::format("%p{0}: i64 = load.parameter {1}; store.global %p{0}, %n\n", i, 8 * i);
  const auto& kernel = rig.load(wrap_kernel("mixed", body, {}));
  const std::array kinds{rig.device.allocate(64, MemoryKind::Device),
                         rig.device.allocate(64, MemoryKind::Pinned)};
  for (uint64_t mix = 0; mix < 1U << count; ++mix) {
    std::vector<uint64_t> words(count + 1, 100 + mix);
    for (uint64_t i = 0; i < count; ++i) words[i] = kinds[mix >> i & 1] + 4 * i;
    rig.launch(kernel, words);
    for (unsigned i = 0; i < count; ++i) EXPECT_EQ(rig.read(words[i]), 100 + mix);
  }
}

TEST(Estimates, AreLearntWhetherOrNotEachBatchIsWaitedFor) {
  Rig rig;
  const Address memory = rig.device.allocate(4, MemoryKind::Device);
  for (const int launches : {1, 300, 300, 1, 1}) {
    const auto& kernel = rig.load(wrap_kernel("store", "store.global %memory, 1", {}));
    for (int i = 0; i < launches; ++i) rig.launch(kernel, {memory});
    rig.queue->finish();
    EXPECT_GT(kernel.seconds_per_block, 0) << launches;
  }
}

TEST(Loads, DoNotHappenWhereNoThreadGoes) {
  Rig rig;
  const Address memory = rig.device.allocate(4096, MemoryKind::Device);
  for (const uint32_t threads : {1, 64}) {
    rig.queue->fill({memory, 0, 1, 4096});
    rig.launch(rig.load(wrap_kernel("nulls", R"(
      %optional: i64 = load.parameter 8; %is_given = not_equal %optional, 0
      %bias: i32 = if @i %is_given { %v: i32 = load.global %optional; break @i %v } else { break @i 7 }
      %first: i64 = load.global %memory
      loop @l (%node = %first) {
        %is_end = equal %node, 0; if %is_end { break @l }; %next: i64 = load.global %node; continue @l %next
      }
      %p = add %own, 8; store.global %p, %bias)",
                                    {threads})),
               {memory, 0});
    EXPECT_EQ(rig.read(memory + 8), 7);
  }
}

TEST(Faults, AreReportedByEveryLaterCall) {
  Rig rig;
  rig.launch(rig.load(wrap_kernel("failing", "%c = equal %t, 9; if %c { trap }; barrier")), {});
  EXPECT_THAT(refusal([&] { rig.queue->finish(); }, ErrorKind::Trap), HasSubstr("kernel failing"));
  refusal([&] { rig.queue->fill({rig.device.allocate(4, MemoryKind::Device), 0, 1, 4}); }, ErrorKind::Trap);

  const auto& store = rig.load(wrap_kernel("store", "store.global %memory, 1"));
  const Address freed = rig.device.allocate(4, MemoryKind::Pinned);
  rig.device.free(freed);
  uint32_t pageable = 0;
  for (const Address address : {address_of(&pageable), freed, Address{1} << 60}) {
    rig.queue = rig.device.make_queue();
    rig.launch(store, {address});
    EXPECT_THAT(refusal([&] { rig.queue->finish(); }, ErrorKind::IllegalAddress), HasSubstr("kernel store"));
  }
  EXPECT_EQ(pageable, 0);
}

TEST(Faults, NameTheCauseOfATrapAndEndBlocksThatWait) {
  Rig rig;
  const Address flag = rig.device.allocate(4, MemoryKind::Device);
  rig.queue->fill({flag, 0, 1, 4});
  ir::Function function = wrap_kernel("waiting", R"(
    %is_first = equal %bx, 0; if %is_first { trap.unpaired_lanes }
    loop @l {
      %flag: i32 = load.global.relaxed.device %memory; %seen = barrier_sum %flag
      %is_set = not_equal %seen, 0; if %is_set { break @l }; continue @l
    })");
  function.waits_for_blocks = true;
  rig.launch(rig.load(function), {flag}, {3, 1, 1});
  EXPECT_THAT(refusal([&] { rig.queue->finish(); }, ErrorKind::Trap),
              HasSubstr(ir::describe(ir::TrapCause::UnpairedLanes)));
}

TEST(Limits, AreRefusedWithTheReason) {
  Rig rig;
  EXPECT_THAT(refusal([&] { rig.device.allocate(UINT64_MAX, MemoryKind::Device); }, ErrorKind::OutOfMemory),
              HasSubstr("do not fit"));
  const Sample& sample = written_samples()[0];
  EXPECT_THAT(
      refusal([&] { rig.queue->launch({&rig.load(sample.function), {}, 1 << 30, sample.arguments(0)}); },
              ErrorKind::OutOfResources),
      HasSubstr("bytes of shared memory"));
}

TEST(Launches, RunInOrderAndCoverGridsBeyondTheLimits) {
  Rig rig;
  const auto& step =
      rig.load(wrap_kernel("step",
                           "%a: i32 = load.global %memory; %b = mul %a, 3; %n: i32 = load.parameter 8;"
                           "%c = add %b, %n; store.global %memory, %c",
                           {}));
  const auto& sum = rig.load(wrap_kernel("sum", "%old = atomic.add.global.relaxed.device %memory, %t", {}));
  const Address memory = rig.device.allocate(4, MemoryKind::Device);
  rig.queue->fill({memory, 0, 1, 4});
  uint32_t expected = 0;
  for (uint32_t i = 0; i < 500; ++i) {
    rig.launch(step, {memory, i});
    expected = expected * 3 + i;
  }
  constexpr uint64_t blocks = 2 * 70'001;
  rig.launch(sum, {memory}, {blocks / 2, 2, 1});
  EXPECT_EQ(rig.read(memory), static_cast<uint32_t>(expected + blocks * (blocks - 1) / 2));
}

TEST(Slicer, GivesEveryBlockOnceAndInOrder) {
  std::mt19937 random(3);
  const auto shape = [&] {
    return Dim3{uint32_t(1 + random() % 6), uint32_t(1 + random() % 6), uint32_t(1 + random() % 6)};
  };
  for (int round = 0; round < 1000; ++round) {
    const Dim3 grid = shape();
    const Dim3 largest = shape();
    uint64_t next = 0;
    for (vulkan::Slicer slicer(grid, largest); !slicer.is_done();) {
      const uint64_t allowed = 1 + random() % 50;
      const auto [first, size] = slicer.take(allowed);
      const auto index = [&](uint32_t x, uint32_t y, uint32_t z) { return (z * grid.y + y) * grid.x + x; };
      ASSERT_TRUE(size.volume() <= allowed && size.x <= largest.x && size.y <= largest.y &&
                  size.z <= largest.z);
      ASSERT_EQ(index(first.x, first.y, first.z), next);
      next += size.volume();
      ASSERT_EQ(index(first.x + size.x - 1, first.y + size.y - 1, first.z + size.z - 1), next - 1);
    }
    ASSERT_EQ(next, grid.volume());
  }
}

// ctest runs each of the following suites with another driver.

TEST(Nesting, RunsRightlyOrIsRefused) {
  const auto nested = [](int depth) {
    std::string body;
    for (int i = 0; i < depth; ++i)
      body += fmt::format("%c{0} = less_u {0}, %t; if %c{0} {{ store.global %own, {0}\n", i);
    for (int i = depth; i-- > 0;) body += fmt::format("%p{0} = add %own, 8; store.global %p{0}, {0} }}\n", i);
    return wrap_kernel("nested", body, {128, 1, 1});
  };
  Rig rig;
  rig.check(make_sample(nested(74), {}), MemoryKind::Device);
  EXPECT_THAT(refusal([&] { rig.load(nested(90)); }, ErrorKind::Unsupported), HasSubstr("more than 76 deep"));
}

TEST(BoundLoops, TrapOnlyPastTheirLimit) {
  Rig rig;
  const Address rounds = rig.device.allocate(4, MemoryKind::Device);
  const auto& counting = rig.load(wrap_kernel("counting", R"(
    %rounds: i32 = load.global %memory
    loop @l (%i = 1) { %is_last = equal %i, %rounds; if %is_last { break @l }; %j = add %i, 1
      %place = and %i, 4; %old = atomic.add.shared.relaxed.block %place, 1; continue @l %j })"));
  const auto run = [&](uint32_t count) {
    rig.queue->fill({rounds, count, 4, 4});
    rig.launch(counting, {rounds});
    rig.queue->finish();
  };
  EXPECT_NO_THROW(run(1 << 21));
  EXPECT_THAT(refusal([&] { run((1 << 21) + 1); }, ErrorKind::Trap), HasSubstr("kernel counting"));
}

TEST(NoDriver, IsExplained) {
  const std::vector<device::Candidate> candidates = device::vulkan_candidates();
  ASSERT_EQ(candidates.size(), 1);
  EXPECT_THAT(candidates[0].unusable, HasSubstr("Install your GPU's Vulkan driver"));
}

TEST(SystemLavapipe, IsRefusedOnlyIfItCutsLoopsShort) {
  if (!vulkan::list_adapters({}).at(0).driver.contains("Mesa 22.")) {
    Rig().check(written_samples()[0], MemoryKind::Device);
    return;
  }
  for (int pass = 0; pass < 2; ++pass) {  // The second finds the verdict in the cache.
    EXPECT_THAT(refusal(device::vulkan_candidates().at(0).open, ErrorKind::NoDevice),
                HasSubstr("ends long loops early"));
  }
}

// At LP_NATIVE_VECTOR_WIDTH=1024 lavapipe reports 32 lanes and runs 16.
TEST(FalseSubgroups, AreCaughtByTheProbe) {
  EXPECT_THAT(refusal(device::vulkan_candidates().at(0).open, ErrorKind::NoDevice),
              HasSubstr("does not run the 32 lanes"));
}

// With RADV_FORCE_FAMILY the driver compiles for a chip that is not there, and can run nothing.
class Radv : public testing::Test {
 protected:
  void compile(const ir::Function& function, spirv::Variant variant = {}) const {
    const vulkan::Compiled compiled = vulkan::compile(function, described, variant);
    EXPECT_TRUE(create_pipeline(context, compiled,
                                std::min(compiled.layout.shared_bytes + 1024, described.shared_bytes),
                                VK_NULL_HANDLE));
  }

  vulkan::Context context{vulkan::list_adapters({}).at(0), {}};
  spirv::Description described = spirv::builtin_description(std::getenv("RADV_FORCE_FAMILY")).value();
};

TEST_F(Radv, HasWhatTheBuiltInDescriptionSays) {
  ASSERT_EQ(context.adapter().unusable, "");
#define FEATURE(name, source) \
  EXPECT_LE(described.features.name, context.adapter().description.features.name) << #name;
#include "target/spirv/features.def"
#undef FEATURE
  ASSERT_EQ(described.subgroup_size, context.adapter().description.subgroup_size);
}

TEST_F(Radv, CompilesEverySample) {
  for (const Sample& sample : written_samples()) compile(sample.function);
  for (const Sample& sample : warp_samples()) compile(sample.function);
  compile(large_shared_sample(3).function, {.spills = true});
  for (const uint64_t seed : seeds(6))
    compile(random_sample(seed, seed % 2 == 0).function, {static_cast<Addressing>(seed % 3)});
}

// nvcc adds a module without PTX to every program.
std::vector<std::string> ptx_of(const container::Image& image) {
  try {
    return image.ptx_objects(settings().compute_capability, "");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NoPtx) throw;
    return {};
  }
}

TEST_F(Radv, CompilesTheKernelsOfTheWarpTests) {
  unsigned kernels = 0;
  for (const std::string& path : split_list(std::getenv("ANYWARP_TEST_PROGRAMS"))) {
    const std::string file = read_file(path);
    for (const container::Image& image : container::Image::all_in_file(file, path)) {
      for (const std::string& ptx : ptx_of(image)) {
        const compiler::Program program(ptx, path);
        for (const std::string& kernel : program.kernel_names()) {
          SCOPED_TRACE(kernel);
          const lower::KernelLayout layout = program.layout(kernel);
          const Dim3 block{layout.max_threads < 1024 ? layout.max_threads : 96};
          compile(program.prepare(kernel, {layout.required_block.value_or(block)}));
          ++kernels;
        }
      }
    }
  }
  EXPECT_GT(kernels, 25);
}

}  // namespace
}  // namespace anywarp::test
