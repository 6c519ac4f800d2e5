#include "device/vulkan/probe.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "compiler/cache.h"
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/interpreter.h"
#include "ir/text.h"
#include "support/error.h"
#include "target/spirv/spirv.h"

namespace anywarp::vulkan {

using namespace ir;
using spirv::Behaviour;

namespace {

constexpr uint32_t block_threads = 64;
constexpr uint32_t threads = 16 * block_threads;
using Operands = std::array<uint64_t, 3>;

// One operation that each thread tries, on operands that the driver's compiler cannot see.
struct Trial {
  bool Behaviour::* answer;  // What a wrong result disproves. Without one, the driver is refused.
  Op op;
  Type type;
  std::vector<Operands> operands;  // Threads take turns.
  Rounding rounding = Rounding::Nearest;
  // What an approximation of an f32 may be off by: in units of the last place, or else absolutely.
  int64_t places = 0;
  double distance = 0;

  Type result_type() const { return op != Op::FConvert ? type : type == f16 ? f32 : f16; }
  size_t arity() const {
    return form(op) == Form::FloatTernary ? 3 : form(op) == Form::FloatUnary || op == Op::FConvert ? 1 : 2;
  }
};

struct Record {
  Operands operands;
  uint64_t result;
};

uint64_t bits(float number) { return std::bit_cast<uint32_t>(number); }
uint64_t bits(double number) { return std::bit_cast<uint64_t>(number); }
double single(uint64_t pattern) { return std::bit_cast<float>(static_cast<uint32_t>(pattern)); }

std::vector<Operands> spread(float first, float last) {
  std::vector<Operands> points;
  points.reserve(threads);
  for (uint32_t i = 0; i < threads; ++i)
    points.push_back({bits(std::lerp(first, last, static_cast<float>(i) / (threads - 1)))});
  return points;
}

template <typename Float>
void add_trials(std::vector<Trial>& trials, Type type, bool Behaviour::* fuses,
                bool Behaviour::* keeps_denormals, bool Behaviour::* rounds) {
  using Limits = std::numeric_limits<Float>;
  const uint64_t one = bits(Float{1});
  const uint64_t minus_zero = bits(-Float{0});
  const uint64_t nan = bits(Limits::quiet_NaN());
  const std::vector<Operands> zeros_and_nans{{0, minus_zero}, {minus_zero, 0}, {nan, one}, {one, nan}};
  trials.insert(trials.end(),
                {{nullptr, Op::FAdd, type, {{one + 1, one}, {one + 3, one}, {minus_zero, minus_zero}}},
                 {fuses, Op::Fma, type, {{one + 1, one + 1, (one + 2) | minus_zero}}},
                 {keeps_denormals, Op::FAdd, type, {{1, 2}}},
                 {keeps_denormals, Op::FMul, type, {{bits(Limits::min()), bits(Float{0.5})}}},
                 {keeps_denormals, Op::Fma, type, {{3, one, 4}}},
                 {&Behaviour::orders_zeros, Op::FMin, type, zeros_and_nans},
                 {&Behaviour::orders_zeros, Op::FMax, type, zeros_and_nans}});

  std::vector<Operands> fractions;
  for (int exponent = 0; exponent <= Limits::digits; ++exponent) {
    for (const double below : {0.5, 0.07, 1.5}) {
      const auto number = static_cast<Float>(std::exp2(exponent) - below);
      fractions.insert(fractions.end(), {{bits(number)}, {bits(-number)}});
    }
  }
  for (const Rounding rounding : {Rounding::Nearest, Rounding::Zero, Rounding::Down, Rounding::Up}) {
    trials.push_back({rounds, Op::Round, type, fractions, rounding});
  }
}

void add_half_trials(std::vector<Trial>& trials) {
  trials.push_back({&Behaviour::keeps_denormals16, Op::FConvert, f16, {{1}, {0x83ff}}});
  trials.push_back(
      {&Behaviour::keeps_denormals16, Op::FConvert, f32, {{bits(0x1.8p-24F)}, {bits(-0x1.004p-15F)}}});
  // Denormals, zeros, a product that is a tie until a tiny addend breaks it, and then any finite numbers.
  std::vector<Operands> halves{{1, 2, 3}, {3, 0x3c00, 4}, {0x8000, 0x8000, 0x8000}, {0x5e00, 0x3c03, 1}};
  std::minstd_rand random;
  const auto finite = [&]() -> uint64_t { return random() % 0x7c00 | (random() & 0x8000); };
  while (halves.size() < threads) halves.push_back({finite(), finite(), finite()});
  for (const Op op : {Op::FAdd, Op::FSub, Op::FMul, Op::Fma})
    trials.push_back({op == Op::Fma ? &Behaviour::fuses16 : &Behaviour::adds16, op, f16, halves});
}

std::vector<Trial> list_trials(const spirv::Features& has) {
  constexpr auto accurate = &Behaviour::accurate_functions;
  const double sine_error = std::exp2(-20.5);
  std::vector<Trial> trials{
      {nullptr, Op::Mul, i64, {{0x1234'5678'9abc'def1, 0xfedc'ba98'7654'3211}}},
      {nullptr, Op::DivS, i64, {{0xfedc'ba98'7654'3211, 0x1'2345'6789}}},
      {accurate, Op::Exp2Approx, f32, spread(-100.3F, 100.1F), {}, 2},
      {accurate, Op::Log2Approx, f32, spread(0.01F, 4.1F), {}, 2, 0x1p-22},
      {accurate, Op::SinApprox, f32, spread(-3.14F, 3.1F), {}, 0, sine_error},
      {accurate, Op::CosApprox, f32, spread(-3.14F, 3.1F), {}, 0, sine_error},
  };
  std::vector<Operands> pairs = spread(1.001F, 4);
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i][1] = pairs[i * 389 % pairs.size()][0];
  for (const Op op : {Op::RcpApprox, Op::SqrtApprox, Op::RsqrtApprox, Op::DivApprox})
    trials.push_back({&Behaviour::accurate_reciprocals, op, f32, pairs, {}, op == Op::DivApprox ? 2 : 1});
  add_trials<float>(trials, f32, &Behaviour::fuses32, &Behaviour::keeps_denormals32, nullptr);
  constexpr auto flushes = &Behaviour::flushes_denormals32;
  const uint64_t tiny = bits(-0x1p-130F);
  trials.insert(trials.end(),
                {{flushes, Op::FAdd, f32, {{tiny, tiny}, {tiny, bits(0x1p-126F)}}},
                 {flushes, Op::FMul, f32, {{tiny, bits(0x1p30F)}, {bits(0x1p-126F), bits(-0.5F)}}},
                 {flushes, Op::Fma, f32, {{tiny, bits(0x1p30F), 0}, {bits(0x1p-126F), bits(0.5F), tiny}}}});
  if (has.float64)
    add_trials<double>(trials, f64, &Behaviour::fuses64, &Behaviour::keeps_denormals64, &Behaviour::rounds64);
  add_half_trials(trials);
  return trials;
}

// Each thread has a record for each trial, and a last one for a loop, whose operand is the number of rounds.
constexpr uint64_t loop_rounds = 70'000;
constexpr uint32_t loop_multiplier = 1'664'525;

Function build_kernel(const std::vector<Trial>& trials) {
  Function function;
  function.name = "probe";
  function.block = {block_threads, 1, 1};
  function.parameter_bytes = 8;
  Builder builder(function, function.body);
  const Value start = builder.load(i64, builder.constant(i32, 0), {.space = Space::Parameter});
  const Value first = builder.apply_constant(Op::Mul, builder.geometry(Op::BlockId, 0), block_threads);
  const Value thread = builder.resize(i64, builder.add(first, builder.geometry(Op::ThreadId, 0)));
  const Value own = builder.add(start, builder.apply_constant(Op::Mul, thread, sizeof(Record)));
  const auto field = [&](size_t record, size_t offset) {
    return builder.apply_constant(Op::Add, own, record * threads * sizeof(Record) + offset);
  };
  for (size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    Values operands;
    while (operands.size() < trial.arity())
      operands.push_back(builder.load(trial.type, field(i, 8 * operands.size()), {}));
    builder.store(field(i, offsetof(Record, result)),
                  builder.emit_value(trial.op, trial.result_type(), operands, {.rounding = trial.rounding}),
                  {});
  }

  const Value rounds = builder.load(i32, field(trials.size(), 0), {});
  const Values power =
      builder.loop({i32}, {rounds, builder.constant(i32, 1)}, [&](Label loop, const Values& state) {
        builder.if_then(builder.apply_constant(Op::Equal, state[0], 0),
                        [&] { builder.break_to(loop, {state[1]}); });
        builder.continue_at(loop, {builder.apply_constant(Op::Sub, state[0], 1),
                                   builder.apply_constant(Op::Mul, state[1], loop_multiplier)});
      });
  builder.store(field(trials.size(), offsetof(Record, result)), power[0], {});
  builder.stop(Op::Exit);
  return function;
}

// The device's description with every answer as good as can be, so that nothing is emulated.
spirv::Description hopeful_description(const Device& device, const std::vector<Trial>& trials) {
  spirv::Description description = device.context().adapter().description;
  for (const Trial& trial : trials) {
    if (trial.answer != nullptr) description.behaviour.*trial.answer = true;
  }
  return description;
}

// Runs a kernel whose one argument is the address of `data`.
void run(Device& device, const Function& kernel, const spirv::Description& assumed, bool flushes32,
         uint32_t blocks, std::span<std::byte> data) {
  const auto compile = [&](spirv::Variant variant) {
    Function function = kernel;
    spirv::Interface layout = spirv::legalize(function, assumed, variant);
    layout.flushes32 = flushes32;
    return Compiled{layout, spirv::emit(function, layout, assumed)};
  };
  const Kernel loaded(device.context(), {kernel.name, kernel.block, compile});
  const auto on_host = reinterpret_cast<device::Address>(data.data());
  const device::Address on_device = device.allocate(data.size(), device::MemoryKind::Device);
  const std::unique_ptr<device::Queue> queue = device.make_queue();
  queue->copy({on_device, on_host, data.size()});
  queue->launch(
      {.executable = &loaded, .grid = {blocks, 1, 1}, .arguments = std::as_bytes(std::span(&on_device, 1))});
  queue->copy({on_host, on_device, data.size()});
  queue->finish();
  device.free(on_device);
}

std::vector<Record> run_trials(Device& device, const std::vector<Trial>& trials, bool flushes32) {
  std::vector<Record> records;
  for (const Trial& trial : trials) {
    for (uint32_t i = 0; i < threads; ++i) records.push_back({trial.operands[i % trial.operands.size()]});
  }
  records.resize(records.size() + threads);
  records.back().operands = {loop_rounds};
  run(device, build_kernel(trials), hopeful_description(device, trials), flushes32, threads / block_threads,
      std::as_writable_bytes(std::span(records)));
  return records;
}

// Three warps shuffle and vote, together and apart, and pass unequal numbers of warp barriers on their way to
// a block barrier. Addresses are masked, since a driver that fails may give a thread any id.
constexpr std::string_view subgroup_kernel = R"(
  kernel probe_subgroups block(32, 3, 1) parameters(8) shared(512) {
    %memory: i64 = load.parameter 0; %lane = thread_id.x; %warp = thread_id.y
    %first = shl %warp, 5; %thread = add %first, %lane
    %scaled = shl %thread, 4; %offset = and %scaled, 2032; %wide: i64 = extend_u %offset; %own = add %memory, %wide
    %number: i32 = load.global %own; %source = and %number, 31; %shuffled = shuffle %number, %source
    %rounds = rem_u %thread, 3; %limit = add %rounds, %warp
    %votes: i32 = loop @round (%i = 0, %sum = 0) {
      %is_done = equal %i, %limit; if %is_done { break @round %sum }
      %is_low = less_u %source, 20; %ballot = ballot %is_low; %bits: i32 = truncate %ballot; warp_barrier
      %next = add %i, 1; %more = add %sum, %bits; continue @round %next, %more
    }
    %opposite = xor %lane, 31; %mirrored = shuffle %votes, %opposite
    %place = shr_u %offset, 2; store.shared %place, %mirrored; barrier
    %other = rem_u %number, 96; %other_place = shl %other, 2; %passed: i32 = load.shared %other_place
    store.global %own, %shuffled, %votes, %mirrored, %passed
  })";

// The least that shows whether subgroups are as wide as the driver says.
constexpr std::string_view width_kernel = R"(
  kernel probe_width block(32, 1, 1) parameters(8) {
    %memory: i64 = load.parameter 0; %lane = thread_id.x; %bit = shl 1, %lane
    %old = atomic.add.global.relaxed.device %memory, %bit
    %votes = ballot true; %second = add %memory, 8; store.global %second, %votes
  })";

bool agrees_with_interpreter(Device& device, const spirv::Description& description, std::string_view text) {
  const Function kernel = from_text(text);
  alignas(16) std::array<uint32_t, 512> found{};
  std::ranges::generate(found, std::minstd_rand());
  alignas(16) std::array expected = found;
  const uint32_t* address = expected.data();
  interpret(kernel, {.arguments = std::as_bytes(std::span(&address, 1))}, 0, 1);
  run(device, kernel, description, false, 1, std::as_writable_bytes(std::span(found)));
  return found == expected;
}

// Lavapipe takes a subgroup's barrier for the block's. Its lanes run in step, so a fence is enough there.
void examine_subgroups(Device& device, spirv::Description& description) {
  for (const bool has_barriers : {true, false}) {
    description.behaviour.has_subgroup_barriers = has_barriers;
    if (agrees_with_interpreter(device, description, subgroup_kernel)) return;
  }
  description.subgroup_size = 0;
}

bool is_right(const Trial& trial, const Record& record) {
  const Attributes attributes{.rounding = trial.rounding,
                              .flush = trial.answer == &Behaviour::flushes_denormals32};
  const uint64_t expected = evaluate(trial.op, attributes, trial.result_type(), trial.type, record.operands);
  const auto places = static_cast<int64_t>(record.result - expected);
  return (-trial.places <= places && places <= trial.places) ||
         std::abs(single(record.result) - single(expected)) < trial.distance;
}

// A description as JSON, or else what the driver gets wrong.
std::string examine(Device& device) {
  const std::vector<Trial> trials = list_trials(device.context().adapter().description.features);
  spirv::Description description = hopeful_description(device, trials);
  // This goes first, since such a driver may crash on a larger kernel.
  if (description.subgroup_size != 0 && !agrees_with_interpreter(device, description, width_kernel))
    return fmt::format("does not run the {} lanes that it says a subgroup has", description.subgroup_size);
  uint32_t power = 1;
  for (uint64_t round = 0; round < loop_rounds; ++round) power *= loop_multiplier;

  // The mode for denormals decides which instructions a driver picks, so an answer must hold in both.
  for (const bool flushes32 : {false, true}) {
    if (flushes32 && !description.features.flush32) break;
    const std::vector<Record> records = run_trials(device, trials, flushes32);
    for (size_t i = 0; i < trials.size() * threads; ++i) {
      const Trial& trial = trials[i / threads];
      if (is_right(trial, records[i]) || (flushes32 && trial.answer == &Behaviour::keeps_denormals32))
        continue;
      if (trial.answer == nullptr)
        return fmt::format("gets a {}-bit `{}` wrong", trial.type.bits(), info(trial.op).name);
      description.behaviour.*trial.answer = false;
    }
    if (records.back().result != power) return "ends long loops early, which gives wrong results";
  }
  if (description.subgroup_size != 0) examine_subgroups(device, description);
  return spirv::to_json(description);
}

}  // namespace

spirv::Description probe(Device& device) {
  const Adapter& adapter = device.context().adapter();
  const std::string verdict = compiler::user_cache().find_or_make(
      {"vulkan probe", adapter.fingerprint(), spirv::to_json(adapter.description)},
      [&] { return examine(device); });
  if (!verdict.starts_with('{'))
    fail(ErrorKind::NoDevice, "its driver, {}, {}. Update the driver.", adapter.driver, verdict);
  return spirv::from_json(verdict);
}

}  // namespace anywarp::vulkan
