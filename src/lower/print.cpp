#include "lower/print.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "lower/library/print_record.h"
#include "support/error.h"

namespace anywarp::lower {
namespace {

using Argument = FormatScanner::Argument;

// A kernel can write anywhere, so no record is trusted: past its end, it reads as zeros.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T take(size_t bytes = sizeof(T)) {
    T value{};
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), bytes));
    return value;
  }

  std::string take_string() {
    std::string string;
    while (const char character = take<char>()) string += character;
    return string;
  }

 private:
  std::string_view rest_;
};

template <typename Value>
std::string format_one(const std::string& conversion, Value value) {
  const int size = std::snprintf(nullptr, 0, conversion.c_str(), value);
  if (size < 0) return conversion;
  std::string text(size, '\0');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
  return text;
}

// The argument's size is known by now, so the host gets the length modifier that suits what we pass it.
std::string format_argument(std::string conversion, Argument argument, unsigned bytes, Reader& reader) {
  const auto bits = reader.take<uint64_t>(bytes);
  const bool is_number = argument == Argument::Integer && conversion.back() != 'c';
  const size_t halves = std::min<size_t>(std::ranges::count(conversion, 'h'), 2);
  std::erase_if(conversion, FormatScanner::is_length);
  if (is_number) conversion.insert(conversion.size() - 1, bytes == 8 ? "ll" : std::string(halves, 'h'));
  switch (argument) {
    case Argument::Float: return format_one(conversion, std::bit_cast<double>(bits));
    case Argument::Pointer: return format_one(conversion, reinterpret_cast<void*>(bits));
    case Argument::String: return format_one(conversion, bits == 0 ? "(null)" : reader.take_string().c_str());
    default:
      return is_number && bytes == 8 ? format_one(conversion, static_cast<long long>(bits))
                                     : format_one(conversion, static_cast<int>(bits));
  }
}

// Whether it is `%`, flags, a width and a precision in that order, which the scanner does not ask.
bool is_well_formed(std::string_view conversion) {
  constexpr std::string_view digits = "0123456789";
  size_t place = conversion.find_first_not_of(digits, conversion.find_first_not_of(" #+-'0", 1));
  if (conversion[place] == '.') place = conversion.find_first_not_of(digits, place + 1);
  return std::all_of(conversion.begin() + place, conversion.end() - 1, FormatScanner::is_length);
}

// What is no conversion is printed as it stands.
void format_print(Reader& reader, std::string& output) {
  FormatScanner scanner;
  std::string pending;
  while (const char character = reader.take<char>()) {
    const Argument argument = scanner.next(character);
    if (argument == Argument::Star) {
      const int value = reader.take<int>();
      if (value < 0 && pending.ends_with('.')) {
        pending.pop_back();  // A negative precision is no precision.
      } else {
        pending += std::to_string(value);
      }
      continue;
    }
    pending += character;
    if (scanner.in_conversion()) continue;
    if (argument == Argument::None) {
      output += pending == "%%" ? "%" : pending;
    } else if (is_well_formed(pending)) {
      output += format_argument(pending, argument, scanner.bytes(argument), reader);
    } else {
      if (reader.take<uint64_t>(scanner.bytes(argument)) != 0 && argument == Argument::String)
        reader.take_string();
      output += pending;
    }
    pending.clear();
  }
  output += pending;
}

std::string format_assertion(Reader& reader) {
  const auto [line, block, thread] = reader.take<AssertionPlace>();
  const std::string file = reader.take_string();
  const std::string function = reader.take_string();
  return fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n", file, line,
                     function, block[0], block[1], block[2], thread[0], thread[1], thread[2],
                     reader.take_string());
}

// An assertion has a record to explain it.
const char* explain(Fault fault) {
  switch (fault) {
    case Fault::StackOverflow:
      return "anywarp: a thread overflowed its stack, by recursion or alloca. Raise cudaLimitStackSize.\n";
    case Fault::BadCall:
      return "anywarp: a thread called through a pointer to no function of that type in the kernel's module. "
             "Take "
             "the address, or construct the object, in device code of the same module.\n";
    case Fault::WideAtomic:
      return "anywarp: a kernel accessed 128 bits of shared memory atomically, which anywarp cannot do.\n";
    case Fault::BadFree:
      return "anywarp: a thread freed memory that device malloc has not given out. Look for a second free, "
             "or for "
             "a write beyond a block.\n";
    default: return "";
  }
}

void write_empty_header(std::span<std::byte> buffer) {
  // The bound leaves `used` room to pass the capacity without wrapping.
  const PrintHeader header{static_cast<unsigned>(std::min<size_t>(buffer.size() - sizeof header, 1U << 30))};
  std::memcpy(buffer.data(), &header, sizeof header);
}

}  // namespace

void initialize_print_buffer(std::span<std::byte> buffer) {
  ANYWARP_ASSERT(buffer.size() > sizeof(PrintHeader));
  std::ranges::fill(buffer, std::byte{});
  write_empty_header(buffer);
}

Printed drain_print_buffer(std::span<std::byte> buffer) {
  const std::string_view whole(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  const auto header = Reader(whole).take<PrintHeader>();
  Printed printed{.errors = explain(header.fault), .assertion_failed = header.fault == Fault::Assertion};
  const std::string_view used = whole.substr(sizeof header, header.used);
  std::string_view records = used;
  while (!records.empty()) {
    const auto word = Reader(records).take<unsigned>();
    const unsigned size = word & ~record_kind_mask;
    if (size == 0 || size > records.size()) break;
    Reader reader(records.substr(sizeof word, size - sizeof word));
    if (static_cast<RecordKind>(word & record_kind_mask) == RecordKind::Print) {
      format_print(reader, printed.output);
    } else {
      printed.errors += format_assertion(reader);
    }
    records.remove_prefix(size);
  }
  if (header.dropped != 0) {
    printed.errors += fmt::format(
        "anywarp: {} messages of device printf or assert were lost, because their buffer of {} bytes was "
        "full. "
        "Synchronise more often, or raise cudaLimitPrintfFifoSize.\n",
        header.dropped, buffer.size());
  } else if (!records.empty()) {
    printed.errors +=
        "anywarp: some output of device printf was lost, because the kernel failed while printing.\n";
  }
  std::ranges::fill(buffer.subspan(sizeof header, used.size()), std::byte{});
  write_empty_header(buffer);
  return printed;
}

}  // namespace anywarp::lower
