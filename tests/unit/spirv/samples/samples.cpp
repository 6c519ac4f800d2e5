#include "unit/spirv/samples/samples.h"

#include <bit>
#include <limits>
#include <random>

#include "compiler/pipeline.h"
#include "unit/random_kernel.h"
#include "unit/run_ir.h"

namespace anywarp::test {
namespace {

using fmt::format;

constexpr size_t memory_words = 32768;

Sample make(const std::string& name, const std::string& body, Dim3 block = {64, 1, 1}, Dim3 grid = {2, 1, 1},
            const std::vector<uint64_t>& operands = {}) {
  return make_sample(wrap_kernel(name, body, block), grid, 1024, operands);
}

// Loads %a, %b and %c, and stores the result of each line, which is "TYPE = INSTRUCTION", in a slot of its
// own.
Sample operations(const std::string& type, const std::string& prelude, const std::vector<std::string>& lines,
                  const std::vector<uint64_t>& operands) {
  std::string body = format(
      "%a: {0} = load.global %own; %pb = add %own, 8; %b: {0} = load.global %pb;"
      "%pc = add %own, 16; %c: {0} = load.global %pc; {1}\n",
      type, prelude);
  for (size_t i = 0; i < lines.size(); ++i) {
    body += format("%r{0}: {1}; %p{0} = add %own, {2}; ", i, lines[i], 16384 * (1 + i / 8) + 8 * (i % 8));
    if (lines[i].starts_with("i1 ")) {
      body += format("%v{0} = select %r{0}, 1, 2; store.global %p{0}, %v{0}\n", i);
    } else if (lines[i].starts_with("f32") || lines[i].starts_with("f64")) {
      body += format(
          "%n{0} = funordered %r{0}, %r{0}; %v{0} = select %n{0}, 7.0, %r{0}; store.global %p{0}, %v{0}\n",
          i);
    } else {
      body += format("store.global %p{0}, %r{0}\n", i);
    }
  }
  return make("operations_" + type, body, {64, 1, 1}, {4, 1, 1}, operands);
}

Sample integer_operations(unsigned bits) {
  const std::string type = format("i{}", bits);
  std::vector<std::string> lines;
  for (const ir::OpInfo& op : ir::op_table) {
    if (op.op == ir::Op::DotBytes && bits != 32) continue;
    const bool divides = op.op >= ir::Op::DivS && op.op <= ir::Op::RemU;
    if (op.form == ir::Form::IntegerUnary) lines.push_back(format("{} = {} %a", type, op.name));
    if (op.form == ir::Form::IntegerCompare) lines.push_back(format("i1 = {} %a, %b", op.name));
    if (op.form == ir::Form::IntegerBinary || op.form == ir::Form::Logic) {
      lines.push_back(format("{} = {} %a, {}", type, op.name, divides ? "%divisor" : "%b"));
    }
  }
  for (const unsigned other : {8, 16, 32, 64}) {
    if (other < bits) lines.push_back(format("i{} = truncate %a", other));
    for (const char sign : {'s', 'u'}) {
      if (other > bits) lines.push_back(format("i{} = extend_{} %a", other, sign));
    }
  }
  lines.insert(lines.end(),
               {"f32 = s_to_float %a", "f32 = u_to_float %a", "f64 = s_to_float %a", "f64 = u_to_float %a"});
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return operations(type, "%next = add %b, 1; %bad = less_u %next, 2; %divisor = select %bad, 3, %b", lines,
                    {0, 1, 7, bits, sign, sign - 1, ~0ULL, -7ULL, 1ULL << 32, 0x1234'5678'9abc'def0,
                     0xfedc'ba98'7654'3211});
}

// Denormals are left out: by default a device may flush them.
template <typename Float, typename Bits>
Sample float_operations(const std::string& other_type) {
  const std::string type = format("f{}", 8 * sizeof(Float));
  std::vector<std::string> lines;
  for (const char* op : {"fadd", "fsub", "fmul", "fdiv", "fmin", "fmax", "fadd.down"})
    lines.push_back(format("{} = {} %a, %b", type, op));
  for (const char* op :
       {"sqrt", "fneg", "fabs", "saturate", "round", "round.zero", "round.down", "round.up"}) {
    lines.push_back(format("{} = {} %a", type, op));
  }
  for (const char* op : {"fequal", "fless", "fless_equal", "funordered"})
    lines.push_back(format("i1 = {} %a, %b", op));
  for (const char* to : {"i8", "i16", "i32", "i64"}) {
    lines.insert(lines.end(), {format("{} = float_to_s %small", to), format("{} = float_to_u %size", to)});
  }
  lines.insert(lines.end(), {type + " = fma %a, %b, %c", other_type + " = fconvert %a"});
  std::vector<uint64_t> operands;
  using Limits = std::numeric_limits<Float>;
  for (const Float number : std::initializer_list<Float>{0, 1, 0.1, 0.5, 2.5, 3, 77.7, 255.5, 383298727.93,
                                                         1e16, Limits::infinity(), Limits::quiet_NaN()}) {
    operands.insert(operands.end(), {std::bit_cast<Bits>(number), std::bit_cast<Bits>(-number)});
  }
  return operations(
      type,
      "%whole = fabs %a; %fits = fless %whole, 100.0; %small = select %fits, %a, 1.5; %size = fabs %small",
      lines, operands);
}

// Every f16 is widened, and narrowed again from around the point halfway to its successor.
constexpr const char* halves = R"(
  loop @l (%i = %t, %sum = 0) {
    %short: i16 = truncate %i; %h: f16 = bitcast %short; %f: f32 = fconvert %h; %bits: i32 = bitcast %f
    %step = rem_u %i, 3; %near = add %bits, 0xfff; %tie = add %near, %step; %g: f32 = bitcast %tie
    %scaled = fmul %f, 1.25; %x: f16 = fconvert %g; %y: f16 = fconvert %scaled; %z = fneg %y
    %xs: i16 = bitcast %x; %zs: i16 = bitcast %z; %xw: i32 = extend_u %xs; %zw: i32 = extend_u %zs
    %nan = funordered %f, %g; %m = mul %xw, 65599; %n = add %m, %zw; %o = xor %n, %bits; %term = select %nan, 0, %o
    %grown = mul %sum, 31; %next = add %grown, %term; %j = add %i, 128; %done = less_u 65535, %j
    if %done { store.global %own, %next; exit }
    continue @l %j, %next
  })";

// Neighbouring threads write neighbouring values of each width, and read them back in other widths.
Sample mixed_widths(const std::string& space) {
  const bool is_global = space == "global";
  std::string body = is_global
                         ? "%id: i64 = extend_u %t; %base = add %memory, 65536\n"
                         : format("%id = thread_id.x; %base = add 0, {}\n", space == "shared" ? 256 : 0);
  int index = 0;
  for (const auto& [bits, count] :
       {std::pair(8, 1), {8, 2}, {16, 1}, {8, 4}, {16, 4}, {64, 1}, {32, 4}, {64, 2}}) {
    std::string loaded;
    std::string values;
    for (int i = 0; i < count; ++i) {
      loaded += format("{}%v{}_{}: i{}", i == 0 ? "" : ", ", index, i, bits);
      values += format(", %v{}_{}", index, count - 1 - i);
    }
    body += format(
        "{1} = load.global %own; %o{0} = mul %id, {2}; %p{0} = add %base, %o{0}; store.{3} %p{0}{4}; "
        "barrier\n"
        "%w{0} = and %p{0}, -4; %a{0}: i32 = load.{3} %w{0}; %b{0}: i8 = load.{3} %p{0}; barrier\n"
        "%q{0} = add %own, {5}; store.global %q{0}, %a{0}; %r{0} = add %q{0}, 4; store.global %r{0}, %b{0}\n",
        index, loaded, bits / 8 * count, space, values, 16384 + 8 * index);
    ++index;
  }
  if (space == "local")
    body =
        "%x = thread_id.x; %y = and %x, -4; store.local %y, 5; %z = add %y, %y; %zz = and %z, -8; "
        "store.local %zz, 6:i64\n" +
        body;
  return make("widths_" + space, body, {64, 1, 1}, {1, 1, 1});
}

// All threads apply each operation to one cell. The order does not change what it holds at the end.
Sample atomics(const std::string& space, unsigned bits) {
  const bool is_shared = space == "shared";
  std::string body = format("%v: i{} = load.global %own; %cells = add {}, {}\n", bits,
                            is_shared ? "0" : "%memory", is_shared ? 0 : 65536);
  body += format(
      "%x = thread_id.x; %at = mul %x, 4; %seed: i32 = load.global %own; store.shared %at, %seed; barrier\n"
      "%few = and %t, 7; %f: f{0} = u_to_float %few; %half = add %cells, 120; %three = add 3:i{0}, 0:i{0}\n"
      "%first = equal %x, 0; if %first {{ store.{1} %half, 0.0:f{0} }}; barrier\n"
      "%sum: f{0} = atomic.add.{1}.relaxed.device %half, %f\n",
      bits, space);
  int cell = 0;
  for (const std::string op : {"add", "min_s", "min_u", "max_s", "max_u", "and", "or", "xor", "increment",
                               "decrement", "exchange"}) {
    const bool takes_own = cell < 8;
    body += format("%p{0} = add %cells, {1}; %r{0} = atomic.{2}.{3}.{4}.device %p{0}, {5}\n", cell, 8 * cell,
                   op, space, cell % 2 == 0 ? "relaxed" : "acquire_release", takes_own ? "%v" : "%three");
    ++cell;
  }
  body += format(R"(
    %lock = add %cells, 96; %guess: i{0} = load.{1}.acquire.device %lock
    loop @l (%old = %guess) {{
      %new = mul %old, 3; %found = atomic.compare_exchange.{1}.sequential.system %lock, %old, %new
      %won = equal %found, %old; if %won {{ break @l }}; continue @l %found
    }}
    %flag = add %cells, 104; store.{1}.release.block %flag, %three; fence.sequential.device
    %byte = add %cells, 113; store.{1}.relaxed.system %byte, 9:i8
    %short = add %cells, 114; %s = atomic.add.{1}.relaxed.device %short, 3:i16
    barrier; %result: i32 = load.shared %at; store.global %own, %result)",
                 bits, space);
  return make(format("atomics_{}_{}", space, bits), body, {64, 1, 1}, {1, 1, 1});
}

// Reads 448 bytes of arguments at constant offsets, and some at computed ones.
Sample many_arguments() {
  std::string body = "%s0 = add %t, 0\n";
  for (int i = 0; i < 112; ++i) {
    body += format("%a{0}: i32 = load.parameter {1}; %m{0} = mul %s{0}, 3; %s{2} = add %m{0}, %a{0}\n", i,
                   8 + 4 * i, i + 1);
  }
  return make("arguments", body + R"(
    %at = add %t, 8; %byte: i8 = load.parameter %at; %fixed: i16 = load.parameter 10; %wide: i32 = extend_u %byte
    %other: i32 = extend_s %fixed; store.global %own, %s112, %wide, %other, %t)");
}

constexpr const char* geometry = R"(
  %x = thread_id.x; %y = thread_id.y; %z = thread_id.z; %w = grid_size.z; store.global %own, %x, %y, %z, %w)";

// Whole subgroups and whole blocks leave before a loop of barriers, whose bound only the others have loaded.
constexpr const char* early_exits = R"(
  %x = thread_id.x; %at = mul %x, 4; store.shared %at, %t
  %out = less_u 83, %t; if %out { exit }
  %word: i32 = load.global %memory; %few = and %word, 3; %rounds = add %few, 2; %fixed: i32 = load.parameter 12
  loop @l (%i = 0) { barrier; %j = add %i, 1; %more = not_equal %j, 3; if %more { continue @l %j }; break @l }
  loop @m (%k = 0, %sum = %fixed) {
    %other = xor %at, 132; %seen: i32 = load.shared %other; %count = barrier_sum 1
    %a = add %sum, %seen; %next = add %a, %count; store.shared %at, %next; barrier
    %mine = rem_u %t, 7; %leaves = equal %mine, %k; %last = equal %k, %rounds; %ends = or %leaves, %last
    if %ends { %p = add %own, 8; store.global %p, %next; exit }
    %n = add %k, 1; continue @m %n, %next
  })";

// The pointers are carried round a loop, picked by a select, kept in memory and put together from halves.
constexpr const char* pointers = R"(
  %far = add %own, 65536; %odd = and %t, 1; %is_odd = equal %odd, 1; %start = select %is_odd, %own, %far
  %end = add %start, 32
  loop @l (%p = %start) {
    store.global %p, %t; %q = add %p, 8; %more = not_equal %q, %end; if %more { continue @l %q }; break @l
  }
  %slot = add %own, 40; %before = add %own, -1048576; store.global %slot, %before
  %loaded: i64 = load.global %slot; %low: i32, %high: i32 = load.global %slot; store.global %slot, 0:i64
  %back = add %loaded, 1048624; store.global %back, 1
  %l: i64 = extend_u %low; %h: i64 = extend_u %high; %s = shl %h, 32; %joined = or %s, %l
  %again = add %joined, 1048632; store.global %again, 2)";

// Short loops that start on both sides of zero, and test their counter before or after its step.
Sample counted_loops(unsigned bits) {
  std::string body = format(
      "%word: i{} = load.global %own; %few = and %word, 7; %start = add %few, -4; %high = shr_u %word, 8;"
      "%bounded = and %high, 15\n",
      bits);
  int loop = 0;
  for (const int step : {1, 4, -3}) {
    for (const std::string test : {"less_u", "less_equal_u", "less_s"}) {
      if (step < 0 && test == "less_s") continue;
      for (const auto& [counter, limit] : {std::pair('i', "12"), {'j', "12"}, {'j', "%bounded"}}) {
        body += format(
            "%p{0} = add %own, {1}; loop @l{0} (%i{0} = %start) {{ store.global %p{0}, %i{0}; %j{0} = add "
            "%i{0}, {2};"
            "%more{0} = {3} %{4}{0}, {5}; if %more{0} {{ continue @l{0} %j{0} }}; break @l{0} }}\n",
            loop, 16384 * (1 + loop / 8) + 8 * (loop % 8), step, test, counter, limit);
        ++loop;
      }
    }
  }
  return make(format("counted_loops_{}", bits), body);
}

// More ways out than a driver may nest, from straight code and from loops.
Sample many_exits() {
  std::string body;
  for (int i = 0; i < 100; ++i) {
    const std::string test = format("%c{0} = equal %t, {0}; if %c{0} {{ exit }}; store.global %own, {0}", i);
    body += i % 2 == 0
                ? test + "\n"
                : format(
                      "loop @l{0} (%i{0} = 0) {{ {1}; %j{0} = add %i{0}, 1; %more{0} = less_s %j{0}, %bx;"
                      "if %more{0} {{ continue @l{0} %j{0} }}; break @l{0} }}\n",
                      i, test);
  }
  return make("many_exits",
              body + "%odd = and %t, 1; %is_odd = equal %odd, 1; if %is_odd { store.global %own, -1 }");
}

Sample long_chain(const std::string& end) {
  std::string body = "%r: i32 = block @b {\n";
  for (int i = 0; i < 100; ++i)
    body += format("%c{0} = equal %t, {1}; if %c{0} {{ break @b {0} }}\n", i, 3 * i);
  return make("chain", body + end + " }; store.global %own, %r");
}

}  // namespace

std::vector<std::byte> Sample::arguments(uint64_t address) const {
  std::vector<std::byte> bytes;
  append_argument(bytes, address);
  while (bytes.size() < function.parameter_bytes)
    append_argument(bytes, static_cast<uint8_t>(bytes.size() * 37));
  return bytes;
}

Sample make_sample(ir::Function function, Dim3 grid, uint32_t dynamic_shared_bytes,
                   const std::vector<uint64_t>& operands) {
  const Dim3 block = function.block;
  Sample sample{std::move(function), grid, dynamic_shared_bytes};
  std::mt19937_64 random(1);
  while (sample.memory.size() < memory_words) {
    const bool is_listed = !operands.empty() && sample.memory.size() < 8 * block.volume() * grid.volume();
    sample.memory.push_back(is_listed ? operands[random() % operands.size()] : random());
  }
  sample.expected = sample.memory;
  const std::vector<std::byte> arguments =
      sample.arguments(reinterpret_cast<uint64_t>(sample.expected.data()));
  run(sample.function, {grid, arguments, sample.dynamic_shared_bytes});
  return sample;
}

ir::Function wrap_kernel(const std::string& name, const std::string& body, Dim3 block) {
  return parse(format(R"(kernel {0} block({1}, {2}, {3}) parameters(456) shared(256) local(1024) {{
    %memory: i64 = load.parameter 0
    %bx = block_id.x; %by = block_id.y; %bz = block_id.z; %gx = grid_size.x; %gy = grid_size.y
    %tx = thread_id.x; %ty = thread_id.y; %tz = thread_id.z
    %t1 = mul %bz, %gy; %t2 = add %t1, %by; %t3 = mul %t2, %gx; %t4 = add %t3, %bx
    %t5 = mul %t4, {3}; %t6 = add %t5, %tz; %t7 = mul %t6, {2}; %t8 = add %t7, %ty; %t9 = mul %t8, {1}; %t = add %t9, %tx
    %t64: i64 = extend_u %t; %distance = shl %t64, 6; %own = add %memory, %distance
    {4}
  }})",
                      name, block.x, block.y, block.z, body));
}

const std::vector<Sample>& written_samples() {
  static const std::vector<Sample> samples = [] {
    std::vector<Sample> all{float_operations<float, uint32_t>("f64"),
                            float_operations<double, uint64_t>("f32"),
                            make("halves", halves),
                            many_arguments(),
                            make("wide_block", geometry, {250, 2, 1}),
                            make("deep_grid", geometry, {3, 2, 2}, {9, 4, 5}),
                            make("exits", early_exits, {64, 1, 1}, {3, 1, 1}),
                            make("pointers", pointers),
                            counted_loops(32),
                            counted_loops(64),
                            many_exits(),
                            long_chain("break @b 999"),
                            long_chain("store.global %own, 999; exit")};
    for (const unsigned bits : {8, 16, 32, 64}) all.push_back(integer_operations(bits));
    for (const char* space : {"global", "shared", "local"}) all.push_back(mixed_widths(space));
    for (const char* space : {"global", "shared"})
      all.insert(all.end(), {atomics(space, 32), atomics(space, 64)});
    return all;
  }();
  return samples;
}

Sample random_sample(uint64_t seed, bool waits) {
  const RandomKernel kernel(seed, waits);
  Sample sample{compiler::prepare(kernel.graph, kernel.block), kernel.grid, 0, kernel.memory,
                kernel.expected()};
  sample.function.name = format("random_{}", seed);
  return sample;
}

}  // namespace anywarp::test
