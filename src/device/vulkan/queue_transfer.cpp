#include <algorithm>
#include <cstring>
#include <utility>

#include "device/host/host_queue.h"
#include "device/vulkan/queue.h"

namespace anywarp::vulkan {
namespace {

// What a slow bus achieves; only the size of batches depends on it.
double transfer_seconds(uint64_t bytes) { return static_cast<double>(bytes) / 4e9; }
constexpr uint64_t largest_transfer = uint64_t{128} << 20;

// Part of a transfer: some bytes of some rows.
struct Tile {
  uint64_t first_byte, row_bytes, first_row, rows;

  uint64_t bytes() const { return row_bytes * rows; }
};

// Rows in memory.
struct Side {
  Location start;
  uint64_t pitch;

  Side at(const Tile& tile) const {
    const uint64_t distance = tile.first_row * pitch + tile.first_byte;
    return {{start.buffer, start.offset + distance, start.host != nullptr ? start.host + distance : nullptr},
            pitch};
  }
};

// Covers `rows` of `row_bytes` with tiles of at most `limit` bytes. Rows without gaps count as one.
void for_each_tile(uint64_t row_bytes, uint64_t rows, bool is_dense, uint64_t limit,
                   const std::function<void(const Tile&)>& visit) {
  constexpr uint64_t most_rows = 256;
  if (is_dense) row_bytes *= std::exchange(rows, 1);
  if (row_bytes == 0) return;
  const uint64_t height = std::clamp<uint64_t>(limit / row_bytes, 1, most_rows);
  for (uint64_t row = 0; row < rows; row += height) {
    for (uint64_t byte = 0; byte < row_bytes; byte += limit) {
      visit({byte, std::min(limit, row_bytes - byte), row, std::min(height, rows - row)});
    }
  }
}

device::Copy host_copy(const Side& to, const Side& from, const Tile& tile) {
  return {reinterpret_cast<device::Address>(to.start.host),
          reinterpret_cast<device::Address>(from.start.host),
          tile.row_bytes,
          tile.rows,
          to.pitch,
          from.pitch};
}

void record_copy(VkCommandBuffer commands, const Side& to, const Side& from, const Tile& tile) {
  std::vector<VkBufferCopy> regions(tile.rows);
  for (uint64_t row = 0; row < tile.rows; ++row) {
    regions[row] = {from.start.offset + row * from.pitch, to.start.offset + row * to.pitch, tile.row_bytes};
  }
  vk().CmdCopyBuffer(commands, from.start.buffer, to.start.buffer, regions.size(), regions.data());
}

// Vulkan leaves a copy between overlapping ranges undefined.
bool may_overlap(const Side& to, const Side& from, const device::Copy& copy) {
  const auto end = [&](const Side& side) {
    return side.start.offset + (copy.rows - 1) * side.pitch + copy.row_bytes;
  };
  return to.start.buffer == from.start.buffer && to.start.offset < end(from) && from.start.offset < end(to);
}

// Covers the rows with tiles that each lie in one buffer on every side, since a range of addresses may be
// made of several. A row that crosses from one to the next is cut.
void for_each_piece(const Memory& memory, uint64_t row_bytes, uint64_t rows,
                    std::initializer_list<std::pair<device::Address, uint64_t>> sides,
                    const std::function<void(const Tile&)>& visit) {
  for (uint64_t row = 0, byte = 0; row < rows && row_bytes != 0;) {
    Tile tile{byte, row_bytes - byte, row, byte == 0 ? rows - row : 1};
    for (const auto& [start, pitch] : sides) {
      const uint64_t room = memory.locate(start + row * pitch + byte).room;
      tile.row_bytes = std::min(tile.row_bytes, room);
      if (tile.rows > 1) tile.rows = 1 + std::min(tile.rows - 1, (room - tile.row_bytes) / pitch);
    }
    if (tile.row_bytes < row_bytes) tile.rows = 1;
    visit(tile);
    byte = (byte + tile.row_bytes) % row_bytes;
    if (byte == 0) row += tile.rows;
  }
}

}  // namespace

void Queue::copy(const device::Copy& copy) {
  const auto [to, from, row_bytes, rows, to_pitch, from_pitch] = copy;
  for_each_piece(memory_, row_bytes, rows, {{to, to_pitch}, {from, from_pitch}}, [&](const Tile& tile) {
    copy_piece({to + tile.first_row * to_pitch + tile.first_byte,
                from + tile.first_row * from_pitch + tile.first_byte, tile.row_bytes, tile.rows, to_pitch,
                from_pitch});
  });
}

void Queue::fill(const device::Fill& fill) {
  for_each_piece(memory_, fill.row_bytes, fill.rows, {{fill.destination, fill.pitch}}, [&](const Tile& tile) {
    fill_piece({fill.destination + tile.first_row * fill.pitch + tile.first_byte, fill.pattern,
                fill.pattern_bytes, tile.row_bytes, tile.rows, fill.pitch});
  });
}

void Queue::copy_piece(const device::Copy& copy) {
  const Side to{memory_.locate(copy.destination), copy.destination_pitch};
  const Side from{memory_.locate(copy.source), copy.source_pitch};
  const bool is_dense = to.pitch == copy.row_bytes && from.pitch == copy.row_bytes;
  const bool has_buffers = to.start.buffer != VK_NULL_HANDLE && from.start.buffer != VK_NULL_HANDLE;

  if (has_buffers && !may_overlap(to, from, copy)) {
    // A software driver has no time limit, and its memcpy bypasses the caches only for the largest sizes.
    const uint64_t limit = context_.adapter().is_gpu() ? largest_transfer : UINT32_MAX;
    for_each_tile(copy.row_bytes, copy.rows, is_dense, limit, [&](const Tile& tile) {
      record_copy(recorder_.begin_step(transfer_seconds(tile.bytes())).commands, to.at(tile), from.at(tile),
                  tile);
    });
    return;
  }
  if (to.start.host != nullptr && from.start.host != nullptr) {
    recorder_.finish();
    device::HostQueue().copy(host_copy(to, from, {0, copy.row_bytes, 0, copy.rows}));
    return;
  }

  // The host is about to read a source that an earlier download may yet have to write.
  if (from.start.buffer == VK_NULL_HANDLE && recorder_.has_copies_pending()) recorder_.finish();
  for_each_tile(copy.row_bytes, copy.rows, is_dense, Recorder::staging_bytes, [&](const Tile& tile) {
    const Recorder::Step step = recorder_.begin_step(transfer_seconds(tile.bytes()), tile.bytes());
    const Side staging{step.staging, tile.row_bytes};
    if (from.start.buffer == VK_NULL_HANDLE) {
      device::HostQueue().copy(host_copy(staging, from.at(tile), tile));
    } else {
      record_copy(step.commands, staging, from.at(tile), tile);
    }
    if (has_buffers) record_barrier(step.commands);
    if (to.start.buffer == VK_NULL_HANDLE) {
      recorder_.copy_when_done(host_copy(to.at(tile), staging, tile));
    } else {
      record_copy(step.commands, to.at(tile), staging, tile);
    }
  });
}

// Vulkan fills only whole words, and a command for each of many short rows is slow. Short rows and ragged
// ends are copied from a sample of the pattern instead.
void Queue::fill_piece(const device::Fill& fill) {
  constexpr uint64_t longest_sample = 16384;
  const Side target{memory_.locate(fill.destination), fill.pitch};
  if (target.start.buffer == VK_NULL_HANDLE) {
    recorder_.finish();
    return device::HostQueue().fill(fill);
  }
  const uint32_t word = fill.pattern_bytes == 1   ? (fill.pattern & 0xff) * 0x0101'0101
                        : fill.pattern_bytes == 2 ? (fill.pattern & 0xffff) * 0x0001'0001
                                                  : fill.pattern;
  for_each_tile(
      fill.row_bytes, fill.rows, fill.pitch == fill.row_bytes, largest_transfer, [&](const Tile& tile) {
        const Side to = target.at(tile);
        const bool is_aligned = (to.start.offset | tile.row_bytes | (tile.rows > 1 ? to.pitch : 0)) % 4 == 0;
        const bool is_copied = tile.row_bytes <= longest_sample && (tile.rows > 1 || !is_aligned);
        const uint64_t sample_bytes = is_copied ? tile.row_bytes : is_aligned ? 0 : 4;
        const Recorder::Step step = recorder_.begin_step(transfer_seconds(tile.bytes()), sample_bytes);
        for (uint64_t byte = 0; byte < sample_bytes; byte += 4)
          std::memcpy(step.staging.host + byte, &word, 4);
        const Side sample{step.staging, 0};
        if (is_copied) return record_copy(step.commands, to, sample, tile);

        for (uint64_t row = 0; row < tile.rows; ++row) {
          const uint64_t offset = to.start.offset + row * to.pitch;
          const uint64_t head = -offset % 4;
          const uint64_t tail = (offset + tile.row_bytes) % 4;
          vk().CmdFillBuffer(step.commands, to.start.buffer, offset + head, tile.row_bytes - head - tail,
                             word);
          for (const Tile& end : {Tile{0, head, row, 1}, Tile{tile.row_bytes - tail, tail, row, 1}}) {
            if (end.row_bytes != 0) record_copy(step.commands, to.at(end), sample, end);
          }
        }
      });
}

}  // namespace anywarp::vulkan
