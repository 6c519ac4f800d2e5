#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/run_pass.h"
#include "support/bits.h"
#include "target/llvm/abi.h"
#include "target/llvm/emitter.h"
#include "target/llvm/llvm.h"

namespace anywarp::llvm_target {

using ir::Op;
using ir::Space;

constexpr int64_t least_page_bytes = 4096;
constexpr int64_t line_bytes = 64;
constexpr int64_t prefetch_bytes = 256;

struct Emitter::LaneAccess {
  Space space = Space::Global;
  ir::Value address;
  ir::Value mask;
  ir::Type type;       // Of each vector.
  unsigned count = 0;  // How many vectors.
  bool is_strided = false;
  int64_t stride = 0;
  bool is_full = false;
  bool is_aligned = false;
  // Whether the places of the lanes outside the mask can be read, and be written back unchanged.
  bool may_touch_all = false;

  int64_t lane_bytes() const { return type.bytes() * count; }
  // Whether each lane's values are best moved whole, and transposed.
  bool is_of_pieces() const {
    if (count == 1 || type.bits() < 32 || lane_bytes() > 16 || !may_touch_all) return false;
    return !is_strided || !is_close() || (count == 4 && stride != 0);
  }
  bool is_close() const {
    return std::abs(stride) <= std::max<int64_t>(lane_bytes(), 4 * type.bytes()) &&
           stride % type.bytes() == 0;
  }
  bool is_dense() const { return is_strided && stride == lane_bytes(); }
};

Emitter::LaneAccess Emitter::describe(const ir::Instruction& instruction) {
  const bool is_load = instruction.op == Op::LoadLanes;
  LaneAccess access{
      .space = instruction.attributes.space,
      .address = instruction.operands[0],
      .mask = instruction.operands[1],
      .type = function_.type(is_load ? instruction.result() : instruction.operands[2]),
      .count = static_cast<unsigned>(is_load ? instruction.results.size() : instruction.operands.size() - 2),
      .is_strided = !function_.type(instruction.operands[0]).is_vector(),
      .stride = static_cast<int32_t>(instruction.immediate),
      .is_full = function_.constant_bits(instruction.operands[1]) == 1,
      .is_aligned = !instruction.attributes.unaligned};
  // No other thread of the host sees a block's shared or local memory.
  const bool is_scratch = access.space == Space::Shared || access.space == Space::Local;
  access.may_touch_all =
      access.is_full ||
      (is_scratch && access.is_strided &&
       (std::abs(access.stride) + access.lane_bytes()) * access.type.lanes <= int64_t{scratch_margin});
  return access;
}

// Lane n is at base + scale * index[n]. An index of signed words halves the work of a gather.
struct Emitter::Places {
  Ref base = nullptr;
  unsigned scale = 1;
  Ref index = nullptr;
};

Emitter::Places Emitter::scattered_places(ir::Value address) {
  const ir::Type of = function_.type(address);
  Ref sum = constant(of.element(), 0);
  ir::Values varying;
  const auto split = [&](const auto& self, ir::Value term, unsigned depth) -> void {
    if (const auto bits = function_.constant_bits(term)) {
      sum = LLVMBuildAdd(builder_, sum, constant(of.element(), *bits), "");
    } else if (const ir::Instruction* broadcast = source_of(term, Op::Broadcast)) {
      sum = LLVMBuildAdd(builder_, sum, get(broadcast->operands[0]), "");
    } else if (const ir::Instruction* add = source_of(term, Op::Add); add != nullptr && depth != 0) {
      for (const ir::Value operand : add->operands) self(self, operand, depth - 1);
    } else {
      varying.push_back(term);
    }
  };
  split(split, address, 4);
  // LLVM 22 can move a constant back and forth between a gather's base and its index for ever. It does not
  // know that this bit of an aligned pointer is zero.
  if (LLVMIsConstant(sum) != 0) {
    const Ref place = LLVMBuildPtrToInt(builder_, LLVMGetParam(body_, 3), type(ir::i64), "");
    sum = LLVMBuildAdd(builder_, sum, LLVMBuildAnd(builder_, place, constant(ir::i64, 1), ""), "");
  }
  const LLVMTypeRef pointer_type = LLVMPointerTypeInContext(context_, 0);
  const Ref base = LLVMBuildIntToPtr(builder_, sum, pointer_type, "");
  if (varying.size() != 1) {
    Ref total = constant(of, 0);
    for (const ir::Value term : varying) total = LLVMBuildAdd(builder_, total, get(term), "");
    return {base, 1, total};
  }
  ir::Value index = varying[0];
  unsigned scale = 1;
  if (const ir::Instruction* shift = source_of(index, Op::Shl)) {
    if (const uint64_t amount = function_.constant_bits(shift->operands[1]).value_or(64); amount <= 3) {
      scale = 1U << amount;
      index = shift->operands[0];
    }
  }
  const LLVMTypeRef words = type(ir::i32.with_lanes(of.lanes));
  if (const ir::Instruction* extension = source_of(index, Op::ExtendS))
    return {base, scale, LLVMBuildSExtOrBitCast(builder_, get(extension->operands[0]), words, "")};
  const ir::Instruction* extension = source_of(index, Op::ExtendU);
  if (extension == nullptr) return {base, scale, get(index)};
  const Ref word = LLVMBuildZExtOrBitCast(builder_, get(extension->operands[0]), words, "");
  if (bounds_[index].maximum <= INT32_MAX) return {base, scale, word};
  // The base moves to the middle of the index's range.
  return {offset_pointer(base, int64_t{scale} << 31), scale,
          LLVMBuildXor(builder_, word, constant(ir::i32.with_lanes(of.lanes), 0x8000'0000), "")};
}

Emitter::Places Emitter::places_of(const LaneAccess& access) {
  if (access.is_strided)
    return {pointer(access.space, access.address), 1,
            lane_ids(ir::i32.with_lanes(access.type.lanes), access.stride)};
  if (access.space == Space::Global) return scattered_places(access.address);
  return {base_of(access.space), 1, get(access.address)};
}

// The index may be that of one lane, too.
Emitter::Ref Emitter::pointers(const Places& places) {
  const LLVMTypeRef of = LLVMTypeOf(places.index);
  const unsigned lanes = LLVMGetTypeKind(of) == LLVMVectorTypeKind ? LLVMGetVectorSize(of) : 1;
  Ref index = LLVMBuildSExtOrBitCast(builder_, places.index, type(ir::i64.with_lanes(lanes)), "");
  return LLVMBuildGEP2(builder_, LLVMArrayType2(type(ir::i8), places.scale), places.base, &index, 1, "");
}

// A load from the stack gives a lane's index sooner than the instructions that take a vector apart.
std::function<Emitter::Ref(Emitter::Ref)> Emitter::lane_pointers(const LaneAccess& access) {
  const Places places = places_of(access);
  const Ref indices = access.is_strided ? nullptr : spill(places.index, 0);
  return [=, this](Ref lane) {
    const Ref index = access.is_strided
                          ? LLVMBuildMul(builder_, lane, constant(ir::i64, access.stride), "")
                          : element_of(indices, LLVMGetElementType(LLVMTypeOf(places.index)), lane);
    return pointers({places.base, places.scale, index});
  };
}

// Loads all that lies between the first lane and the last, a register's worth of lanes at a time.
Emitter::Refs Emitter::load_window(const LaneAccess& access) {
  const Ref start = pointer(access.space, access.address);
  const int step = access.stride / access.type.bytes();
  const int lanes = access.type.lanes;
  if (step == 1 && access.count == 1) return {load(type(access.type), start)};

  const int piece = std::min<int>(lanes, vectors_.bits / std::max(32U, access.type.bits()));
  const int length = std::abs(step) * (piece - 1) + access.count;
  std::vector<Refs> pieces(access.count);
  for (int first = 0; first < lanes; first += piece) {
    // Whole registers are loaded, the last one overlapping the one before so as not to pass the end.
    const int lowest = step * (step < 0 ? first + piece - 1 : first);
    const int part = std::min((access.type.bits() < 32 ? 128 : vectors_.bits) / access.type.bits(),
                              std::bit_floor<unsigned>(length));
    Refs parts;
    for (int at = 0; at < length; at += part) {
      const int64_t offset = (lowest + std::min(at, length - part)) * int64_t{access.type.bytes()};
      parts.push_back(load(LLVMVectorType(type(access.type.element()), part), offset_pointer(start, offset)));
    }
    const int last = (parts.size() - 1) * part;
    const Ref window = concatenate(parts);
    for (unsigned field = 0; field < access.count; ++field) {
      std::vector<int> picks;
      for (int lane = first; lane < first + piece; ++lane) {
        const int at = lane * step - lowest + field;
        picks.push_back(at < last ? at : at - (length - part) + last);
      }
      pieces[field].push_back(shuffle(window, nullptr, picks));
    }
  }
  Refs vectors;
  for (const Refs& field : pieces) vectors.push_back(concatenate(field));
  return vectors;
}

// The result is padded to a power of two of parts.
Emitter::Ref Emitter::concatenate(Refs parts) {
  parts.resize(std::bit_ceil(parts.size()), LLVMGetPoison(LLVMTypeOf(parts[0])));
  for (; parts.size() > 1; parts.resize(parts.size() / 2)) {
    std::vector<int> picks(2 * LLVMGetVectorSize(LLVMTypeOf(parts[0])));
    std::iota(picks.begin(), picks.end(), 0);
    for (size_t i = 0; i < parts.size() / 2; ++i) parts[i] = shuffle(parts[2 * i], parts[2 * i + 1], picks);
  }
  return parts[0];
}

// Transposes the square in each 128 bits of two or four vectors, with the shuffles that stay within those.
Emitter::Refs Emitter::transpose(const Refs& rows) {
  const int side = rows.size();
  const int lanes = LLVMGetVectorSize(LLVMTypeOf(rows[0]));
  const auto mix = [&](Ref first, Ref second, std::array<int, 4> pattern) {
    std::vector<int> picks;
    for (int lane = 0; lane < lanes; ++lane) {
      const int pick = pattern[lane % side];
      picks.push_back(lane / side * side + pick % side + pick / side * lanes);
    }
    return shuffle(first, second, picks);
  };
  if (side == 2) return {mix(rows[0], rows[1], {0, 2}), mix(rows[0], rows[1], {1, 3})};
  Refs columns;
  for (const std::array pairs : {std::array{0, 4, 1, 5}, std::array{2, 6, 3, 7}}) {
    const Ref upper = mix(rows[0], rows[1], pairs);
    const Ref lower = mix(rows[2], rows[3], pairs);
    columns.push_back(mix(upper, lower, {0, 1, 4, 5}));
    columns.push_back(mix(upper, lower, {2, 3, 6, 7}));
  }
  return columns;
}

// With four values to 128 bits, row r holds the pieces of lanes r, r + 4 and so on. The lanes are taken a
// register's worth at a time, so that few pieces are live at once.
Emitter::Refs Emitter::load_pieces(const LaneAccess& access) {
  const auto place = lane_pointers(access);
  const unsigned side = 128 / access.type.bits();
  const unsigned part = std::min<unsigned>(access.type.lanes, vectors_.bits / access.type.bits());
  std::vector<int> padding(side, -1);
  std::iota(padding.begin(), padding.begin() + access.count, 0);
  std::vector<Refs> fields(access.count);
  for (unsigned first = 0; first < access.type.lanes; first += part) {
    Refs rows;
    for (unsigned row = 0; row < side; ++row) {
      Refs pieces;
      for (unsigned lane = first + row; lane < first + part; lane += side) {
        const Ref piece = load(type(access.type.with_lanes(access.count)), place(constant(ir::i64, lane)));
        pieces.push_back(shuffle(piece, nullptr, padding));
      }
      rows.push_back(concatenate(pieces));
    }
    const Refs columns = transpose(rows);
    for (unsigned field = 0; field < access.count; ++field) fields[field].push_back(columns[field]);
  }
  Refs vectors;
  for (const Refs& field : fields) vectors.push_back(concatenate(field));
  return vectors;
}

void Emitter::store_pieces(const LaneAccess& access, Refs data) {
  const auto place = lane_pointers(access);
  const unsigned side = 128 / access.type.bits();
  const unsigned part = std::min<unsigned>(access.type.lanes, vectors_.bits / access.type.bits());
  data.resize(side, LLVMGetPoison(type(access.type)));
  for (unsigned first = 0; first < access.type.lanes; first += part) {
    Refs columns;
    for (const Ref field : data) columns.push_back(slice(field, first, part));
    const Refs rows = transpose(columns);
    for (unsigned lane = 0; lane < part; ++lane)
      store(slice(rows[lane % side], lane / side * side, access.count),
            place(constant(ir::i64, first + lane)));
  }
}

Emitter::Refs Emitter::load_each(const LaneAccess& access) {
  const Ref start = pointer(access.space, access.address);
  Refs vectors(access.count, LLVMGetPoison(type(access.type)));
  for (unsigned lane = 0; lane < access.type.lanes; ++lane) {
    for (unsigned field = 0; field < access.count; ++field) {
      const Ref place = offset_pointer(start, lane * access.stride + field * access.type.bytes());
      vectors[field] = LLVMBuildInsertElement(
          builder_, vectors[field], load(type(access.type.element()), place), constant(ir::i32, lane), "");
    }
  }
  return vectors;
}

// LLVM 22 took the alignment out of the masked intrinsics' arguments.
Emitter::Ref Emitter::call_masked(const char* intrinsic, std::vector<LLVMTypeRef> overloads, Refs before,
                                  const Refs& after) {
  if (llvm_version() < 22) before.push_back(constant(ir::i32, 1));
  before.insert(before.end(), after.begin(), after.end());
  return call(intrinsic, std::move(overloads), std::move(before));
}

Emitter::Ref Emitter::gather(const LaneAccess& access, Ref from, ir::Type of) {
  return call_masked("llvm.masked.gather", {type(of), LLVMTypeOf(from)}, {from},
                     {get(access.mask), constant(of, 0)});
}

// No processor gathers less than a word, but the aligned word round a valid byte is in the same page. Gives
// words that start with each lane's bytes.
Emitter::Ref Emitter::gather_short(const LaneAccess& access, const Places& places) {
  const unsigned lanes = access.type.lanes;
  const ir::Type words = ir::i32.with_lanes(lanes);
  const auto apply = [&](LLVMOpcode opcode, Ref left, Ref right) {
    return LLVMBuildBinOp(builder_, opcode, left, right, "");
  };
  const auto with = [&](LLVMOpcode opcode, Ref left, uint64_t right) {
    return apply(opcode, left, constant(words, right));
  };
  const auto step_back = [&](Ref from, Ref bytes, ir::Type of) {
    Ref back = LLVMBuildNeg(builder_, LLVMBuildZExt(builder_, bytes, type(of), ""), "");
    return LLVMBuildGEP2(builder_, type(ir::i8), from, &back, 1, "");
  };
  const Ref base_skew =
      apply(LLVMAnd, LLVMBuildPtrToInt(builder_, places.base, type(ir::i32), ""), constant(ir::i32, 3));
  const Ref low_index = LLVMBuildTruncOrBitCast(builder_, places.index, type(words), "");
  const Ref reach =
      apply(LLVMAdd, with(LLVMAnd, with(LLVMMul, low_index, places.scale), 3), splat(base_skew, lanes));
  Ref skew = with(LLVMAnd, reach, 3);
  Ref from = nullptr;
  if (access.is_aligned && low_index == places.index) {
    // An index of words, unlike one of bytes, has room for the carry.
    Places aligned{step_back(places.base, base_skew, ir::i64), std::max(places.scale, 4U), places.index};
    if (places.scale < 4)
      aligned.index = apply(LLVMAdd, with(LLVMAShr, low_index, 3 - places.scale), with(LLVMLShr, reach, 2));
    from = pointers(aligned);
  } else {
    skew = call("llvm.umin", {type(words)}, {skew, constant(words, 4 - access.lane_bytes())});
    from = step_back(pointers(places), skew, ir::i64.with_lanes(lanes));
  }
  return apply(LLVMLShr, gather(access, from, words), with(LLVMShl, skew, 3));
}

Emitter::Refs Emitter::gather(const LaneAccess& access) {
  const Places places = places_of(access);
  const ir::Type words = ir::i32.with_lanes(access.type.lanes);
  const auto gather_at = [&](unsigned offset, ir::Type of) {
    return gather(access, pointers({offset_pointer(places.base, offset), places.scale, places.index}), of);
  };
  Refs vectors;
  Ref word = nullptr;
  for (unsigned field = 0; field < access.count; ++field) {
    const unsigned offset = field * access.type.bytes();
    if (access.type.bytes() >= 4) {
      vectors.push_back(gather_at(offset, access.type));
      continue;
    }
    if (offset % 4 == 0)
      word = access.lane_bytes() >= 4 ? gather_at(offset, words) : gather_short(access, places);
    const Ref shifted = LLVMBuildLShr(builder_, word, constant(words, offset % 4 * 8), "");
    const ir::Type bits = ir::integer_type(access.type.bits()).with_lanes(access.type.lanes);
    vectors.push_back(
        LLVMBuildBitCast(builder_, LLVMBuildTrunc(builder_, shifted, type(bits), ""), type(access.type), ""));
  }
  return vectors;
}

Emitter::Refs Emitter::load_lanes(const LaneAccess& access) {
  if (access.is_of_pieces()) return load_pieces(access);
  if (access.is_strided && access.may_touch_all && access.is_close()) return load_window(access);
  if (access.is_strided && access.may_touch_all && unrolls_lanes_) return load_each(access);
  if (!access.is_dense() || access.count != 1 || access.type.bytes() < 4) return gather(access);
  const Ref start = pointer(access.space, access.address);
  return {call_masked("llvm.masked.load", {type(access.type), LLVMTypeOf(start)}, {start},
                      {get(access.mask), constant(access.type, 0)})};
}

// The lanes outside the mask can be read too if they lie in one page with those inside it.
Emitter::Refs Emitter::load_within_page(LaneAccess access) {
  const int64_t reach = access.stride * (access.type.lanes - 1);
  const Ref start = pointer(access.space, access.address);
  const Ref lowest =
      LLVMBuildPtrToInt(builder_, offset_pointer(start, std::min<int64_t>(reach, 0)), type(ir::i32), "");
  const Ref in_page = LLVMBuildAnd(builder_, lowest, constant(ir::i32, least_page_bytes - 1), "");
  const Ref room = constant(ir::i32, least_page_bytes - std::abs(reach) - access.lane_bytes());
  std::array arms = {new_block(), new_block()};
  const LLVMBasicBlockRef end = new_block();
  LLVMBuildCondBr(builder_, LLVMBuildICmp(builder_, LLVMIntULE, in_page, room, ""), arms[0], arms[1]);
  std::array<Refs, 2> loaded;
  for (const size_t arm : {0, 1}) {
    enter(arms[arm]);
    access.may_touch_all = arm == 0;
    loaded[arm] = load_lanes(access);
    LLVMBuildBr(builder_, end);
  }
  enter(end);
  Refs vectors;
  for (unsigned field = 0; field < access.count; ++field) {
    std::array incoming = {loaded[0][field], loaded[1][field]};
    LLVMAddIncoming(vectors.emplace_back(LLVMBuildPhi(builder_, type(access.type), "")), incoming.data(),
                    arms.data(), 2);
  }
  return vectors;
}

// A block of several rows reads a little of each, which the processor takes for no pattern. The blocks that
// come next will want what lies further along those rows.
void Emitter::prefetch(const LaneAccess& access) {
  if (!prefetches_ || access.space != Space::Global || !access.is_full || !access.is_strided ||
      !access.is_close())
    return;
  for (int64_t offset = 0; offset < access.stride * access.type.lanes; offset += line_bytes)
    prefetch(offset_pointer(pointer(access.space, access.address), offset + prefetch_bytes));
}

void Emitter::emit_load_lanes(const ir::Instruction& instruction) {
  const LaneAccess access = describe(instruction);
  const bool tests_page = access.is_strided && access.is_close() && !access.may_touch_all && unrolls_lanes_ &&
                          !vectors_.has_mask_registers && passes::is_enabled("page-tests");
  const Refs vectors = tests_page ? load_within_page(access) : load_lanes(access);
  for (size_t i = 0; i < vectors.size(); ++i) set(instruction.results[i], vectors[i]);
  prefetch(access);
}

Emitter::Ref Emitter::interleave(const Refs& vectors) {
  if (vectors.size() == 1) return vectors[0];
  const unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(vectors[0]));
  std::vector<int> picks(lanes * vectors.size());
  for (size_t at = 0; at < picks.size(); ++at) picks[at] = at % vectors.size() * lanes + at / vectors.size();
  return shuffle(concatenate(vectors), nullptr, picks);
}

void Emitter::store_each(const LaneAccess& access, const Refs& data) {
  const auto place_of = lane_pointers(access);
  for (unsigned lane = 0; lane < access.type.lanes; ++lane) {
    const Ref place = place_of(constant(ir::i64, lane));
    for (unsigned field = 0; field < access.count; ++field) {
      store(LLVMBuildExtractElement(builder_, data[field], constant(ir::i32, lane), ""),
            offset_pointer(place, field * access.type.bytes()));
    }
  }
}

// A loop over the mask's lanes, which takes their addresses and data from the stack.
void Emitter::scatter(const LaneAccess& access, const Refs& data) {
  const auto place_of = lane_pointers(access);
  Refs slots;
  for (const Ref vector : data) slots.push_back(spill(vector, 1 + slots.size()));

  std::array<Ref, 2> bits = {mask_bits(access.mask)};
  std::array blocks = {LLVMGetInsertBlock(builder_), new_block()};
  LLVMBuildBr(builder_, blocks[1]);
  enter(blocks[1]);
  const Ref left = LLVMBuildPhi(builder_, type(ir::i64), "");
  const Ref lane = call("llvm.cttz", {type(ir::i64)}, {left, constant(ir::i1, 1)});
  const Ref place = place_of(lane);
  for (size_t field = 0; field < slots.size(); ++field) {
    store(element_of(slots[field], type(access.type.element()), lane),
          offset_pointer(place, field * access.type.bytes()));
  }
  bits[1] = LLVMBuildAnd(builder_, left, LLVMBuildSub(builder_, left, constant(ir::i64, 1), ""), "");
  LLVMAddIncoming(left, bits.data(), blocks.data(), 2);
  const LLVMBasicBlockRef end = new_block();
  LLVMBuildCondBr(builder_, LLVMBuildIsNotNull(builder_, bits[1], ""), blocks[1], end);
  enter(end);
}

// A masked store can take ten times as long as a plain one, and a mask seldom cuts more than one register.
void Emitter::store_masked(const LaneAccess& access, Ref data) {
  const Ref start = pointer(access.space, access.address);
  const unsigned lanes = access.type.lanes;
  const unsigned part =
      vectors_.has_mask_registers ? lanes : std::min(lanes, vectors_.bits / access.type.bits());
  const Ref all_bits = mask_bits(access.mask);
  for (unsigned first = 0; first < lanes; first += part) {
    const Ref place = offset_pointer(start, first * access.type.bytes());
    const Ref shifted = LLVMBuildLShr(builder_, all_bits, constant(ir::i64, first), "");
    const Ref bits = LLVMBuildTrunc(builder_, shifted, LLVMIntTypeInContext(context_, part), "");
    const Ref values = slice(data, first, part);
    const std::array blocks = {new_block(), new_block(), new_block()};
    const Ref choice = LLVMBuildSwitch(builder_, bits, blocks[1], 2);
    LLVMAddCase(choice, LLVMConstAllOnes(LLVMTypeOf(bits)), blocks[0]);
    LLVMAddCase(choice, LLVMConstNull(LLVMTypeOf(bits)), blocks[2]);
    enter(blocks[0]);
    store(values, place);
    LLVMBuildBr(builder_, blocks[2]);
    enter(blocks[1]);
    const Ref mask = bits_mask(bits, part);
    call_masked("llvm.masked.store", {LLVMTypeOf(values), LLVMTypeOf(place)}, {values, place}, {mask});
    LLVMBuildBr(builder_, blocks[2]);
    enter(blocks[2]);
  }
}

void Emitter::emit_store_lanes(const ir::Instruction& instruction) {
  const LaneAccess access = describe(instruction);
  Refs data;
  for (const ir::Value value : std::span(instruction.operands).subspan(2)) data.push_back(get(value));
  prefetch(access);
  const bool is_plain_vector = access.is_dense() && access.count == 1;
  if (access.is_of_pieces() && access.is_full) {
    store_pieces(access, data);
  } else if (access.is_dense() && access.is_full) {
    store(interleave(data), pointer(access.space, access.address));
  } else if (access.is_full && unrolls_lanes_) {
    store_each(access, data);
  } else if (is_plain_vector && access.may_touch_all) {
    const Ref start = pointer(access.space, access.address);
    const Ref kept = load(type(access.type), start);
    // LLVM would make a masked store of the three otherwise.
    LLVMSetVolatile(kept, vectors_.has_mask_registers ? 0 : 1);
    store(LLVMBuildSelect(builder_, get(access.mask), data[0], kept, ""), start);
  } else if (is_plain_vector && access.type.bytes() >= 4) {
    store_masked(access, data[0]);
  } else {
    scatter(access, data);
  }
}

}  // namespace anywarp::llvm_target
