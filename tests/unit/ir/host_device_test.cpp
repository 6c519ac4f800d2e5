#include "device/host/host_device.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "device/host/stream_bytes.h"
#include "support/error.h"

namespace anywarp::device {
namespace {

struct PlainDevice : HostDevice {
  PlainDevice() : HostDevice("plain", "a device without a compiler") {}
  std::unique_ptr<Executable> compile(const compiler::Program&, std::string_view,
                                      compiler::Variant) override {
    return {};
  }
};

Address address_of(std::string& bytes) { return reinterpret_cast<Address>(bytes.data()); }

TEST(HostDevice, AllocationsAreAlignedAndApart) {
  PlainDevice device;
  std::vector<std::span<char>> blocks;
  for (const size_t bytes : {1, 257, (2 << 20) - 1, 2 << 20, 5 << 20, 3 << 20}) {
    const Address address = device.allocate(bytes, MemoryKind::Device);
    EXPECT_EQ(address % 256, 0);
    std::memset(reinterpret_cast<char*>(address), static_cast<int>(blocks.size()), bytes);
    blocks.emplace_back(reinterpret_cast<char*>(address), bytes);
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_EQ(blocks[i].front(), i);
    EXPECT_EQ(blocks[i].back(), i);
    device.free(reinterpret_cast<Address>(blocks[i].data()));
  }
}

TEST(HostDevice, RefusesMoreThanItHas) {
  PlainDevice device;
  device.allocate(4096, MemoryKind::Pinned);
  EXPECT_THROW(device.allocate(device.properties().memory_bytes, MemoryKind::Device), Error);
  EXPECT_THROW(device.allocate(UINT64_MAX, MemoryKind::Device), Error);
}

TEST(HostDevice, CopiesAndFillsTouchOnlyTheirRows) {
  const std::unique_ptr<Queue> queue = PlainDevice().make_queue();
  std::string source(3 << 20, 0);
  std::mt19937 random(1);
  for (size_t i = 0; i < source.size(); i += 7) source[i] = static_cast<char>(random());
  struct Shape {
    uint64_t rows, row_bytes, pitch;
  };
  for (const auto [rows, row_bytes, pitch] :
       {Shape{1, 0, 0}, {0, 8, 8}, {3, 20, 32}, {1, 1500004, 0}, {999, 1300, 1300}, {1001, 1204, 2048}}) {
    std::string actual(source.size(), 'x');
    std::string expected = actual;
    queue->copy({address_of(actual), address_of(source), row_bytes, rows, pitch, row_bytes});
    for (uint64_t row = 0; row < rows; ++row)
      expected.replace(row * pitch, row_bytes, source, row * row_bytes, row_bytes);
    EXPECT_TRUE(actual == expected) << rows << " rows";

    for (const uint32_t pattern_bytes : {1, 2, 4}) {
      queue->fill({address_of(actual), 0x64636261, pattern_bytes, row_bytes, rows, pitch});
      std::string line("abcd", pattern_bytes);
      while (line.size() < row_bytes) line += line;
      for (uint64_t row = 0; row < rows; ++row) expected.replace(row * pitch, row_bytes, line, 0, row_bytes);
      EXPECT_TRUE(actual == expected) << rows << " rows of a pattern of " << pattern_bytes;
    }
  }
}

std::string random_bytes(size_t count) {
  std::string bytes(count, 0);
  std::minstd_rand random(1);
  for (size_t i = 0; i < count; i += count / 100'000 + 1) bytes[i] = static_cast<char>(random());
  return bytes;
}

TEST(StreamBytes, CopiesAnySizeAtAnyAlignment) {
  const std::string source = random_bytes(2000);
  for (const size_t bytes : {0, 1, 63, 512, 513, 576, 1901}) {
    for (size_t start = 0; start < 64; ++start) {
      std::string actual(source.size(), 'x');
      std::string expected = actual;
      stream_bytes(reinterpret_cast<std::byte*>(&actual[start]),
                   reinterpret_cast<const std::byte*>(&source[3]), bytes);
      ASSERT_EQ(actual, expected.replace(start, bytes, source, 3, bytes)) << bytes << " bytes at " << start;
    }
  }
}

TEST(HostDevice, AHugeCopyIsRightWhetherOrNotItOverlaps) {
  constexpr size_t bytes = (33 << 20) + 5;
  for (const size_t distance : {size_t{100}, bytes + 6}) {
    std::string actual = random_bytes(distance + bytes + 100);
    std::string expected = actual;
    std::memmove(&expected[distance], expected.data(), bytes);
    PlainDevice().make_queue()->copy({address_of(actual) + distance, address_of(actual), bytes, 1, 0, 0});
    EXPECT_TRUE(actual == expected) << "at a distance of " << distance;
  }
}

TEST(HostDevice, AFailedQueueStaysFailed) {
  struct Trapping : HostExecutable {
    void run(const Launch&) const override { fail(ErrorKind::Trap, "trapped"); }
  } const kernel{};
  const std::unique_ptr<Queue> queue = PlainDevice().make_queue();
  EXPECT_THROW(queue->launch({&kernel}), Error);
  EXPECT_THROW(queue->fill({}), Error);
  EXPECT_THROW(queue->finish(), Error);
}

}  // namespace
}  // namespace anywarp::device
