// mma and mma.sp, against matrices that the host puts together by the formulas of the PTX manual, 9.7.14.

#include <array>
#include <bit>
#include <cmath>

#include "cuda/matrices/matrix_check.h"
#include "cuda/support/cuda_test.h"

namespace cuda_test {
namespace {

// For a sparse A, the column is the first of those that the element's register covers.
struct Figures {
  int m;
  int k;
  Figure a;
  Figure b;
  Figure metadata = nullptr;  // The row and the chunk of nibble i.
  int selectors = 0;
};

constexpr Figure accumulator = FIGURE(i < 2 ? g : g + 8, t * 2 + (i & 1));

constexpr Figures wide_8_4{8, 4, FIGURE(g, t), FIGURE(t, g)};
constexpr Figures wide_16_4{16, 4, FIGURE(i == 0 ? g : g + 8, t), FIGURE(t, g)};
constexpr Figures wide_16_8{16, 8, FIGURE(i % 2 == 0 ? g : g + 8, i < 2 ? t : t + 4), FIGURE(t + i * 4, g)};
constexpr Figures wide_16_16{16, 16, FIGURE(i % 2 == 0 ? g : g + 8, (i % 2 == 0 ? i * 2 : i * 2 - 2) + t),
                             FIGURE(t + i * 4, g)};
constexpr Figures half_16_8{16, 8, FIGURE(i < 2 ? g : g + 8, t * 2 + (i & 1)), FIGURE(t * 2 + i, g)};
constexpr Figures half_16_16{16, 16, FIGURE(i % 4 < 2 ? g : g + 8, t * 2 + (i & 1) + (i < 4 ? 0 : 8)),
                             FIGURE(t * 2 + (i & 1) + i / 2 * 8, g)};
constexpr Figures byte_8_16{8, 16, FIGURE(g, t * 4 + i), FIGURE(t * 4 + i, g)};
constexpr Figures byte_16_16{16, 16, FIGURE(i < 4 ? g : g + 8, t * 4 + (i & 3)), FIGURE(t * 4 + i, g)};
constexpr Figures byte_16_32{16, 32, FIGURE(i % 8 < 4 ? g : g + 8, t * 4 + (i & 3) + (i < 8 ? 0 : 16)),
                             FIGURE(t * 4 + (i & 3) + i / 4 * 16, g)};
constexpr Figures nibble_8_32{8, 32, FIGURE(g, t * 8 + i), FIGURE(t * 8 + i, g)};
constexpr Figures nibble_16_32{16, 32, FIGURE(i < 8 ? g : g + 8, t * 8 + (i & 7)), FIGURE(t * 8 + i, g)};
constexpr Figures nibble_16_64{16, 64, FIGURE(i % 16 < 8 ? g : g + 8, t * 8 + (i & 7) + (i < 16 ? 0 : 32)),
                               FIGURE(t * 8 + (i & 7) + i / 8 * 32, g)};
constexpr Figures bit_8_128{8, 128, FIGURE(g, t * 32 + i), FIGURE(t * 32 + i, g)};
constexpr Figures bit_16_128{16, 128, FIGURE(i < 32 ? g : g + 8, t * 32 + (i & 31)), FIGURE(t * 32 + i, g)};
constexpr Figures bit_16_256{16, 256, FIGURE(i % 64 < 32 ? g : g + 8, t * 32 + (i & 31) + (i < 64 ? 0 : 128)),
                             FIGURE(t * 32 + (i & 31) + (i < 32 ? 0 : 128), g)};

constexpr Figure in_one_lane = FIGURE(i < 4 ? g : g + 8, i % 4);
constexpr Figure in_two_lanes = FIGURE(i < 4 ? g : g + 8, i % 4 + t % 2 * 4);
constexpr Figure row_in_one_lane = FIGURE(g + t % 2 * 8, i);
constexpr Figure row_in_two_lanes = FIGURE(g + t % 2 * 8, i + t / 2 * 8);

constexpr Figures sparse_wide_8{16, 8, FIGURE(i == 0 ? g : g + 8, t * 2), wide_16_8.b, in_one_lane, 4};
constexpr Figures sparse_wide_16{
    16, 16, FIGURE(i % 2 == 0 ? g : g + 8, t * 2 + (i < 2 ? 0 : 8)), wide_16_16.b, in_two_lanes, 2};
constexpr Figures sparse_half_16{16, 16, FIGURE(i < 2 ? g : g + 8, t * 4), half_16_16.b, in_one_lane, 4};
constexpr Figures sparse_half_32{
    16, 32, FIGURE(i % 4 < 2 ? g : g + 8, t * 4 + (i < 4 ? 0 : 16)), half_16_16.b, in_two_lanes, 2};
constexpr Figures sparse_byte_32{16, 32, FIGURE(i < 4 ? g : g + 8, t * 8), byte_16_32.b, row_in_one_lane, 2};
constexpr Figures sparse_byte_64{
    16, 64, FIGURE(i % 8 < 4 ? g : g + 8, t * 8 + (i < 8 ? 0 : 32)), byte_16_32.b, row_in_two_lanes, 1};
constexpr Figures sparse_nibble_64{16, 64, FIGURE(i < 8 ? g : g + 8, t * 16), nibble_16_64.b, row_in_one_lane,
                                   2};
constexpr Figures sparse_nibble_128{
    16, 128, FIGURE(i % 16 < 8 ? g : g + 8, t * 16 + (i < 16 ? 0 : 64)), nibble_16_64.b, row_in_two_lanes, 1};

struct Product {
  Figures figures;
  const Element& d;
  const Element& a;
  const Element& b;
  std::string last_modifiers;
  std::string first_modifiers;
  std::string orders = ".row.col";
  const Element& c = d;
  Figure c_figure = accumulator;
  Figure d_figure = accumulator;
};

using Group = std::vector<int>;

// The threads that compute one product.
std::vector<Group> groups_of(const Product& product) {
  const bool has_four = product.figures.k == 4 && &product.a == &f16;
  std::vector<Group> groups(threads / (has_four ? 8 : 32));
  for (int thread = 0; thread < threads; ++thread) {
    groups[has_four ? thread / 32 * 4 + thread % 16 / 4 : thread / 32].push_back(thread);
  }
  return groups;
}

Cell locate(Figure figure, int thread, int i) { return figure(thread % 32 / 4, thread % 4, i); }

size_t slot(const Element& type, int thread, int i) { return thread * operand_words * 32 / type.bits + i; }

class ProductCheck {
 public:
  explicit ProductCheck(const Product& product)
      : product_(product), figures_(product.figures), groups_(groups_of(product)) {}

  // Each product but the last adds to C.
  void run(const std::string& target, std::string prelude = "", int count = 1) {
    std::string opcode = "mma" + product_.first_modifiers + ".sync.aligned" +
                         shape_name(figures_.m, 8, figures_.k) + product_.orders;
    for (const Element* type : {&product_.d, &product_.a, &product_.b, &product_.c})
      opcode += std::string(".") + type->name;
    opcode += product_.last_modifiers;
    SCOPED_TRACE(opcode);

    std::vector<Matrix> expected;
    for (const Group& group : groups_) {
      const bool may_be_fine = &product_.d != &f16;
      const Matrix a = fill_a(group, may_be_fine && group[0] < 32);
      const Matrix b =
          fill(operands_.b, product_.b, figures_.b, group, figures_.k, 8, may_be_fine && group[0] >= 32);
      Matrix c = fill(operands_.c, product_.c, product_.c_figure, group, figures_.m, 8, false);
      for (int i = 0; i < count; ++i) c = multiply(a, b, c, opcode);
      expected.push_back(c);
    }
    const auto sum = [&](const char* name) {
      return " " + product_.d.registers(name, share(figures_.m * 8));
    };
    const std::string sources = ", " + product_.a.registers("a", share(figures_.m * stored_columns())) +
                                ", " + product_.b.registers("b", share(figures_.k * 8)) + ", " +
                                product_.c.registers("c", share(figures_.m * 8)) +
                                (is_sparse() ? ", e0, " + std::to_string(figures_.selectors - 1) : "") +
                                ";\n";
    const std::string step = opcode + sum("c") + sources;
    for (int i = 1; i < count; ++i) prelude += step;
    compare(run_ptx(prelude + opcode + sum("d") + sources, operands_, target), expected);
  }

 private:
  bool is_sparse() const { return figures_.metadata != nullptr; }
  int stored_columns() const { return is_sparse() ? figures_.k / 2 : figures_.k; }
  int share(int elements) const { return elements / static_cast<int>(groups_[0].size()); }

  double draw(Words& words, const Element& type, int thread, int i, bool is_fine) {
    const uint64_t pattern = type.draw(random_, is_fine);
    type.set(words, slot(type, thread, i), pattern);
    return type.value(pattern);
  }

  Matrix fill(Words& words, const Element& type, Figure figure, const Group& group, int rows, int columns,
              bool is_fine) {
    Matrix matrix(rows, std::vector<double>(columns, NAN));
    for (const int thread : group) {
      for (int i = 0; i < share(rows * columns); ++i) {
        const auto [row, column] = locate(figure, thread, i);
        matrix.at(row).at(column) = draw(words, type, thread, i, is_fine);
      }
    }
    return matrix;
  }

  // Every lane gets valid indices, and those of the last selector count. Gives the nibble of each chunk.
  std::vector<std::array<uint32_t, 16>> fill_metadata(const Group& group) {
    Words codes = {0b0100, 0b1110};
    if (&product_.a != &tf32) codes.insert(codes.end(), {0b1000, 0b1001, 0b1100, 0b1101});
    if (&product_.a != &tf32 && product_.first_modifiers == ".sp")
      codes.insert(codes.end(), {0b0001, 0b1011});
    std::vector<std::array<uint32_t, 16>> chunks(figures_.m);
    for (const int thread : group) {
      for (int i = 0; i < 8; ++i) {
        const uint32_t code = codes[random_() % codes.size()];
        u4.set(operands_.e, slot(u4, thread, i), code);
        const auto [row, chunk] = locate(figures_.metadata, thread, i);
        if (thread % 4 * figures_.selectors / 4 == figures_.selectors - 1) chunks[row][chunk] = code;
      }
    }
    return chunks;
  }

  Matrix fill_a(const Group& group, bool is_fine) {
    const Element& type = product_.a;
    if (!is_sparse()) return fill(operands_.a, type, figures_.a, group, figures_.m, figures_.k, is_fine);
    const auto chunks = fill_metadata(group);
    const int width = type.bits == 32 ? 2 : type.bits == 4 ? 8 : 4;
    Matrix matrix(figures_.m, std::vector<double>(figures_.k));
    for (const int thread : group) {
      for (int i = 0; i < share(figures_.m * stored_columns()); ++i) {
        const auto [row, first_column] = locate(figures_.a, thread, i);
        const int chunk = (first_column + i % (32 / type.bits) * 2) / width;
        const int code = static_cast<int>(chunks[row][chunk]);
        const int within = width == 2   ? (code == 0b1110 ? 1 : 0)
                           : width == 4 ? code >> i % 2 * 2 & 3
                                        : (code >> (i & 2) & 3) * 2 + i % 2;
        matrix[row][chunk * width + within] = draw(operands_.a, type, thread, i, is_fine);
      }
    }
    return matrix;
  }

  void compare(const Words& d, const std::vector<Matrix>& expected) const {
    for (size_t group = 0; group < groups_.size(); ++group) {
      for (const int thread : groups_[group]) {
        for (int i = 0; i < share(figures_.m * 8); ++i) {
          const auto [row, column] = locate(product_.d_figure, thread, i);
          ASSERT_EQ(product_.d.value(product_.d.get(d, slot(product_.d, thread, i))),
                    expected[group][row][column])
              << "element " << i << " of thread " << thread;
        }
      }
    }
  }

  const Product& product_;
  const Figures& figures_;
  std::vector<Group> groups_;
  Operands operands_;
  std::mt19937_64 random_{1};
};

void check_products(const std::vector<Product>& products, const std::string& target = "sm_80") {
  for (const Product& product : products) {
    ProductCheck(product).run(target);
    const bool is_common = product.first_modifiers.empty() && product.figures.k >= 8;
    if (is_common) ProductCheck(product).run(target, idle_products());
  }
}

TEST(Mma, Floats) {
  check_products({{half_16_8, f32, f16, f16},
                  {half_16_8, f16, f16, f16},
                  {half_16_16, f32, f16, f16},
                  {half_16_16, f16, f16, f16},
                  {half_16_8, f32, bf16, bf16},
                  {half_16_16, f32, bf16, bf16},
                  {wide_16_4, f32, tf32, tf32},
                  {wide_16_8, f32, tf32, tf32},
                  {wide_8_4, f64, f64, f64}});
}

TEST(Mma, FourProductsInAWarp) {
  const Figure row_a = FIGURE(g < 4 ? t : t + 4, i);
  const Figure column_a = FIGURE(g < 4 ? i : i + 4, t);
  const Figure row_b = FIGURE(t, g < 4 ? i : i + 4);
  const Figure column_b = FIGURE(i, g < 4 ? t : t + 4);
  const Figure halves = row_a;
  const Figure singles = FIGURE((t & 1) + (i & 2) + (g < 4 ? 0 : 4), (i & 4) + (t & 2) + (i & 1));
  check_products({{{8, 4, row_a, column_b}, f32, f16, f16, "", "", ".row.col", f32, singles, singles},
                  {{8, 4, column_a, row_b}, f32, f16, f16, "", "", ".col.row", f16, halves, singles},
                  {{8, 4, row_a, row_b}, f16, f16, f16, "", "", ".row.row", f16, halves, halves},
                  {{8, 4, column_a, column_b}, f16, f16, f16, "", "", ".col.col", f16, halves, halves}});
}

TEST(Mma, Integers) {
  check_products({{byte_8_16, s32, u8, u8},
                  {byte_16_16, s32, s8, u8, ".satfinite"},
                  {byte_16_32, s32, s8, s8},
                  {nibble_8_32, s32, u4, s4, ".satfinite"},
                  {nibble_16_32, s32, s4, u4},
                  {nibble_16_64, s32, s4, s4},
                  {bit_8_128, s32, b1, b1, ".xor.popc"},
                  {bit_16_128, s32, b1, b1, ".and.popc"},
                  {bit_16_256, s32, b1, b1, ".xor.popc"}});
}

// Written out for each thread, this many would take lavapipe minutes to compile.
TEST(Mma, AddsHundredsOfProducts) { ProductCheck({byte_16_32, s32, s8, s8}).run("sm_80", "", 300); }

TEST(Mma, Sparse) {
  const std::string ordered = ".sp::ordered_metadata";
  check_products({{sparse_half_16, f16, f16, f16, "", ".sp"},
                  {sparse_half_32, f32, bf16, bf16, "", ordered},
                  {sparse_wide_8, f32, tf32, tf32, "", ".sp"},
                  {sparse_wide_16, f32, tf32, tf32, "", ordered},
                  {sparse_byte_32, s32, u8, s8, "", ".sp"},
                  {sparse_byte_64, s32, s8, s8, ".satfinite", ordered},
                  {sparse_nibble_64, s32, s4, u4, "", ".sp"},
                  {sparse_nibble_128, s32, u4, s4, "", ordered}});
}

// NVIDIA's driver runs these only on its newer GPUs.
TEST(AnywarpNewerTargets, MultiplyBytesOfFloatsAndMoreDoubles) {
  check_products({{byte_16_32, f32, e4m3, e5m2},
                  {byte_16_16, f16, e5m2, e4m3},
                  {sparse_byte_64, f32, e4m3, e4m3, "", ".sp"},
                  {wide_16_4, f64, f64, f64},
                  {wide_16_8, f64, f64, f64},
                  {wide_16_16, f64, f64, f64}},
                 "sm_90");
}

// The second warp counts down before it sets the flag, so the first warp's other lanes get there long before.
TEST(Mma, WaitsForALaneThatPolls) {
  ProductCheck({half_16_8, f32, f16, f16}).run("sm_80", idle_products() + R"(
      st.volatile.shared.u32 [tile], 40; bar.sync 0;
      setp.eq.u32 p, id, 32; @p bra count;
      setp.ne.u32 p, id, 5; @p bra ready;
    poll:
      ld.volatile.shared.u32 r0, [tile]; setp.ne.u32 p, r0, 0; @p bra poll;
      bra ready;
    count:
      atom.shared.add.u32 r0, [tile], -1; setp.ne.u32 p, r0, 1; @p bra count;
    ready:
  )");
}

// Each result is 1 or -1, plus one product that is far too small to change it.
TEST(Mma, RoundsDoublesAsAsked) {
  Operands operands;
  for (int thread = 0; thread < threads; ++thread) {
    f64.set(operands.a, slot(f64, thread, 0), std::bit_cast<uint64_t>(thread % 4 == 0 ? 0x1p-40 : 0.0));
    f64.set(operands.b, slot(f64, thread, 0), std::bit_cast<uint64_t>(0x1p-40));
    f64.set(operands.c, slot(f64, thread, 0), std::bit_cast<uint64_t>(1.0));
    f64.set(operands.c, slot(f64, thread, 1), std::bit_cast<uint64_t>(-1.0));
  }
  const Words d = run_ptx(
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.rp {fd0, fd1}, {fa0}, {fb0}, {fc0, fc1};", operands);
  EXPECT_EQ(f64.value(f64.get(d, slot(f64, threads - 1, 0))), 1 + 0x1p-52);
  EXPECT_EQ(f64.value(f64.get(d, slot(f64, threads - 1, 1))), -1 + 0x1p-53);
}

// B is 1 in the first two rows of each chunk, which the indices name, and infinite in the others.
TEST(AnywarpMma, LeavesOutWhatASparseMatrixSkips) {
  const Words d = run_ptx(R"(
      and.b32 r0, id, 1; setp.eq.u32 p, r0, 0; selp.b32 r1, 0x3c003c00, 0x7c007c00, p;
      mov.b32 r0, 0x3c003c00; mov.b32 r2, 0x44444444; mov.b32 r3, 0;
      mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {d0, d1}, {r0, r0}, {r1, r1}, {r3, r3}, r2, 0;)",
                          {});
  for (int thread = 0; thread < threads; ++thread) EXPECT_EQ(f16.value(f16.get(d, slot(f16, thread, 3))), 8);
}

TEST(AnywarpMma, RefusesWhatItDoesNotKnow) {
  const std::string operands = " {d0, d1, d2, d3}, {a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32" + operands, "types of sm_89"},
      {"mma.sync.aligned.m16n8k16.row.col.f32.f16.bf16.f32" + operands, "multiply .f16 by .bf16"},
      {"mma.sync.aligned.m16n8k16.row.col.s32.f16.f16.s32" + operands, "products of .f16 in .s32"},
      {"mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32" + operands, "shape .m16n8k64"},
      {"mma.sync.aligned.m16n8k16.col.row.f32.f16.f16.f32" + operands, "expected .row.col"},
      {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32" + operands, "vector of 2"},
      {"mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {d0, d1}, {a0, a1}, {b0, b1}, {c0, c1}, e0, 4",
       "selector below 4"},
      {"wmma.load.a.sync.aligned.col.m8n8k32.s4 {d0}, [memory]", "contiguous along k"},
      {"wmma.load.c.sync.aligned.row.m8n8k4.s32 {d0, d1}, [memory]", "accumulator of .s32"},
      {"ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {d0, d1}, [tile]", ".b8"}};
  for (const auto& [text, reason] : cases) {
    testing::internal::CaptureStderr();
    EXPECT_THROW(run_ptx(text + ";", {}), std::runtime_error) << text;
    const std::string message = testing::internal::GetCapturedStderr();
    EXPECT_TRUE(message.contains(reason)) << message;
  }
}

}  // namespace
}  // namespace cuda_test
