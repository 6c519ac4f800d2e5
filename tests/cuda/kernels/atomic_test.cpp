// Atomics and reductions of every type, in each space, order and scope.

#include <gmock/gmock.h>

#include "cuda/kernels/float_format.h"
#include "cuda/kernels/integer_format.h"
#include "cuda/support/cuda_test.h"

namespace cuda_test {
namespace {

using std::string;
using Reference = decltype(InstructionCase::reference);

struct Place {
  string space;
  string address;
  string set_up;
  bool is_global;
};

std::vector<Place> places() {
  return {{".global", "in_global", "", true},
          {".shared", "in_shared", "", false},
          {"", "t64", "cvta.global.u64 t64, in_global;", true},
          {"", "t64", "cvt.u64.u32 t64, in_shared; cvta.shared.u64 t64, t64;", false}};
}

// Memory holds a, and the operands are b and c. One case shows what is left there, and one what was found.
// Orders and scopes take turns.
void add_atomic(Cases& cases, const Place& place, const string& operation, unsigned width,
                const Reference& update, Numbers numbers = Numbers::Integers) {
  const string orders[] = {"", ".relaxed", ".release", ".acquire", ".acq_rel"};
  // A lock stands in for 64-bit atomics only within the device.
  const char* const switches = std::getenv("ANYWARP_DEBUG");
  const bool has_lock =
      switches != nullptr && std::string_view(switches).contains("without-global_atomics64");
  const string scopes[] = {"", ".cta", ".gpu", has_lock ? ".gpu" : ".sys"};
  const size_t turn = cases.size() / 2;
  const bool exchanges = operation.starts_with(".cas") || operation.starts_with(".exch");
  const bool is_reduction = !exchanges && turn % 5 < 3 && turn % 2 == 0;
  const string address = " [" + place.address + (width == 16 ? "+6]" : "+8]");
  const string start = place.set_up + "st" + place.space + ".b$" + address + ", a$;";
  const string form = orders[turn % 5] + scopes[turn / 5 % 4] + place.space + operation;
  const string operands = address + (operation.starts_with(".cas") ? ", b$, c$" : ", b$");
  const string change = is_reduction ? "red" + form + operands : "atom" + form + " d$," + operands;
  cases.push_back(
      {with_width(start + change + "; ld" + place.space + ".b$ d$," + address, width), update, numbers});
  cases.push_back({with_width(start + "atom" + form + " d$," + operands, width), GIVES(a), numbers});
}

TEST(Atomics, OfIntegers) {
  Cases cases;
  for (const Place& place : places()) {
    for (const unsigned width : {16, 32, 64}) {
      const Integer plain{width, false};
      add_atomic(cases, place, ".cas.b$", width, GIVES(plain(a) == plain(b) ? c : a));
      if (width == 16) continue;
      add_atomic(cases, place, ".exch.b$", width, GIVES(b));
      add_atomic(cases, place, ".and.b$", width, GIVES(a & b));
      add_atomic(cases, place, ".or.b$", width, GIVES(a | b));
      add_atomic(cases, place, ".xor.b$", width, GIVES(a ^ b));
      add_atomic(cases, place, ".add.u$", width, GIVES(a + b));
      for (const Integer type : {plain, Integer{width, true}}) {
        add_atomic(cases, place, ".min." + type.name(), width, GIVES(std::min(type(a), type(b))));
        add_atomic(cases, place, ".max." + type.name(), width, GIVES(std::max(type(a), type(b))));
      }
      if (width == 64) continue;
      add_atomic(cases, place, ".inc.u32", width, GIVES(plain(a) >= plain(b) ? 0 : a + 1));
      add_atomic(cases, place, ".dec.u32", width, GIVES(plain(a) == 0 || plain(a) > plain(b) ? b : a - 1));
    }
  }
  check_instructions(Numbers::Integers, sample(cases, 6));
}

Bits sum(const FloatFormat& format, Bits a, Bits b, bool flush) {
  const double exact = format.compute('n', Operation::Add, format.flush_if(flush, format(a)),
                                      format.flush_if(flush, format(b)));
  return format.bits(format.flush_if(flush, exact));
}

TEST(AnywarpAtomics, OfFloats) {
  for (const FloatFormat& format : {half_format, bfloat_format, single_format, double_format}) {
    const string operation = (format.width() == 16 ? ".add.noftz." : ".add.") + string(format.name);
    Cases cases;
    for (const Place& place : places()) {
      const bool flush = format.width() == 32 && place.is_global;
      add_atomic(cases, place, operation, format.width(), GIVES(sum(format, a, b, flush)), format.numbers);
    }
    check_instructions(format.numbers, sample(cases, 2), "sm_90");
  }
}

// Every element starts as a. The last gets b and the others c, and the case shows the last and then the
// first.
void add_vector(Cases& cases, const FloatFormat& format, const string& operation, unsigned length,
                bool is_paired, const std::function<Bits(Bits, Bits)>& update) {
  const unsigned bytes = length * format.width() / 8 * (is_paired ? 2 : 1);
  string start = is_paired ? ".reg .b32 others, last; mov.b32 others, {c16, c16}; mov.b32 last, {c16, b16};"
                           : ".reg .b$ others, last; mov.b$ others, c$; mov.b$ last, b$;";
  for (unsigned offset = 0; offset < bytes; offset += format.width() / 8)
    start += "st.global.b$ [in_global+" + std::to_string(offset) + "], a$;";
  string operands = "last";
  for (unsigned i = 1; i < length; ++i) operands.insert(0, "others, ");
  start += "red.global" + operation + (length > 1 ? ".v" + std::to_string(length) + "." : ".") + format.name +
           (is_paired ? "x2" : "") + " [in_global], " + (length > 1 ? "{" + operands + "}" : operands) +
           "; ld.global.b$ d$, [in_global+";
  cases.push_back({with_width(start + std::to_string(bytes - format.width() / 8) + "]", format.width()),
                   GIVES(update(a, b)), format.numbers});
  cases.push_back({with_width(start + "0]", format.width()), GIVES(update(a, c)), format.numbers});
}

TEST(AnywarpAtomics, OfPairsAndVectors) {
  for (const FloatFormat& format : {half_format, bfloat_format}) {
    const auto add = [=](Bits a, Bits b) { return sum(format, a, b, false); };
    const auto least = [=](Bits a, Bits b) { return format.bits(least_number(format(a), format(b))); };
    const auto most = [=](Bits a, Bits b) { return format.bits(-least_number(-format(a), -format(b))); };
    Cases cases;
    add_vector(cases, format, ".add.noftz", 1, true, add);
    add_vector(cases, format, ".add.noftz", 8, false, add);
    add_vector(cases, format, ".min.noftz", 2, false, least);
    add_vector(cases, format, ".max.noftz", 4, true, most);
    check_instructions(format.numbers, sample(cases, 2), "sm_90");
  }
  Cases cases;
  add_vector(cases, single_format, ".add", 4, false,
             [](Bits a, Bits b) { return sum(single_format, a, b, true); });
  cases.push_back(
      {"st.global.v2.b32 [in_global], {a32, b32}; atom.global.add.v2.f32 {t32, d32}, [in_global], {c32, c32}",
       GIVES(b), Numbers::Singles});
  check_instructions(Numbers::Singles, cases, "sm_90");
}

// Neighbouring halves are contended at once, and every partial sum is exact.
TEST(AnywarpAtomics, LoseNothingUnderContention) {
  const PtxModule module(R"(.version 8.1
    .target sm_90
    .address_size 64
    .visible .entry count(.param .u64 totals) {
      .shared .align 8 .b64 subtotal;
      .reg .b16 one, half; .reg .b32 thread, pair; .reg .b64 out, own, wide; .reg .pred is_first;
      ld.param.u64 out, [totals]; mov.u32 thread, %tid.x; setp.eq.u32 is_first, thread, 0;
      @is_first st.shared.u64 [subtotal], 0;
      bar.sync 0;
      and.b32 thread, thread, 1; mad.wide.u32 own, thread, 2, out;
      mov.b16 one, 0x3f80; mov.b16 half, 0x3f00; mov.b32 pair, {one, half};
      red.global.add.noftz.bf16 [own], one;
      atom.global.add.noftz.bf16x2 pair, [out+4], pair;
      red.global.add.v2.f32 [out+8], {1.0, 2.0};
      red.global.add.f64 [out+16], 0.5;
      red.shared.add.u64 [subtotal], 0xc0000000;
      bar.sync 0;
      ld.shared.u64 wide, [subtotal];
      @is_first red.global.add.u64 [out+24], wide;
    })");
  const DeviceArray<Bits> totals(4);
  module.launch("count", 4, 64, totals.data());
  const Bits of_128 = bfloat_format.bits(128);
  EXPECT_THAT(totals.read(),
              testing::ElementsAre(of_128 << 48 | bfloat_format.bits(256) << 32 | of_128 << 16 | of_128,
                                   single_format.bits(512) << 32 | single_format.bits(256),
                                   double_format.bits(128), Bits{256} * 0xc000'0000));
}

TEST(AnywarpAtomics, ReachTheOneBlockOfACluster) {
  check_instructions(
      Numbers::Integers,
      {{"st.shared.b32 [in_shared], a32; getctarank.shared::cluster.u32 t32, in_shared; "
        "mapa.shared::cluster.u32 t32, in_shared, t32; red.shared::cluster.add.u32 [t32], b32; "
        "ld.shared.b32 d32, [in_shared]",
        GIVES(a + b)}},
      "sm_90");
}

TEST(AnywarpAtomics, TakeAMulticastAddressForThatOfTheOneDevice) {
  check_instructions(Numbers::Integers,
                     {{"multimem.st.relaxed.sys.global.v4.f32 [in_global], {a32, b32, c32, a32}; "
                       "ld.global.b32 d32, [in_global+8]",
                       GIVES(c)},
                      {"st.global.v2.b32 [in_global], {a32, b32}; "
                       "multimem.ld_reduce.relaxed.sys.global.add.acc::f32.v2.bf16x2 {t32, d32}, [in_global]",
                       GIVES(b)}},
                     "sm_90");
}

}  // namespace
}  // namespace cuda_test
