// The device's side of printf and assert. Every call is inlined into the kernel, so this is written to be
// short rather than fast. It can have no variable, and so no string literal: nothing would allocate it.

#include "lower/library/device.h"
#include "lower/library/print_record.h"

namespace anywarp::lower {
namespace {

DEVICE PrintHeader* print_buffer() {
  unsigned long long address = 0;
  asm("mov.u64 %0, %%anywarp_print_buffer;" : "=l"(address));
  return (PrintHeader*)reinterpret_cast<__attribute__((address_space(1))) PrintHeader*>(address);
}

// Counts every byte, and writes those that fit.
struct Writer {
  char* record = nullptr;
  unsigned room = 0;
  unsigned size = 0;

  DEVICE void put(char byte) {
    if (size < room) record[size] = byte;
    ++size;
  }

  DEVICE void put_bytes(const void* bytes, unsigned count) {
    for (unsigned i = 0; i < count; ++i) put(static_cast<const char*>(bytes)[i]);
  }

  // With a precision, the string need not have a NUL. Assertions are UTF-16 on Windows, of which ASCII is
  // kept.
  DEVICE void put_string(const char* string, unsigned most = ~0U, bool is_wide = false) {
    char character = 0;
    do {
      character = most != 0 ? *string++ : '\0';
      if (most-- != 0 && is_wide && (*string++ != 0 || (character & 0x80) != 0)) character = '?';
      put(character);
    } while (character != 0);
  }
};

// Runs `encode` to measure the record, and again to write it. A loop keeps it to one copy of the code.
// The loop's end depends on no atomic, or every kernel that prints would be scheduled as one that polls.
template <typename Encode>
INLINE void append_record(RecordKind kind, Encode encode) {
  PrintHeader* const header = print_buffer();
  Writer writer;
  for (bool is_measured = false;; is_measured = true) {
    writer.size = sizeof(unsigned);
    encode(writer);
    if (is_measured) break;
    writer.room = (writer.size + record_kind_mask) & ~record_kind_mask;
    // Adding nothing to a full buffer keeps `used` from wrapping, however much is printed.
    const unsigned capacity = header->capacity;
    const bool is_full = __atomic_load_n(&header->used, __ATOMIC_RELAXED) > capacity;
    const unsigned start = is_full ? capacity : __nvvm_atom_add_gen_i((int*)&header->used, writer.room);
    if (start > capacity || writer.room > capacity - start) {
      __nvvm_atom_add_gen_i((int*)&header->dropped, 1);
      writer.room = 0;
    }
    writer.record = reinterpret_cast<char*>(header + 1) + start;
  }
  if (writer.room != 0)
    *reinterpret_cast<unsigned*>(writer.record) = writer.room + static_cast<unsigned>(kind);
}

}  // namespace

// As CUDA's does, it returns the number of arguments, or -1 for a null format.
extern "C" DEVICE int vprintf(const char* format, const char* arguments) {
  if (format == nullptr) return -1;
  int count = 0;
  append_record(RecordKind::Print, [&](Writer& writer) {
    using Argument = FormatScanner::Argument;
    FormatScanner scanner;
    unsigned offset = 0;
    count = 0;
    for (const char* cursor = format;; ++cursor) {
      const char character = *cursor;
      writer.put(character);
      if (character == 0) break;
      const Argument argument = scanner.next(character);
      if (argument == Argument::None) continue;
      const unsigned bytes = scanner.bytes(argument);
      offset = (offset + bytes - 1) & ~(bytes - 1);
      const char* const value = arguments + offset;
      offset += bytes;
      ++count;
      writer.put_bytes(value, bytes);
      if (argument == Argument::Star) scanner.give_star(*reinterpret_cast<const int*>(value));
      if (argument != Argument::String) continue;
      const char* const string = *reinterpret_cast<const char* const*>(value);
      if (string != nullptr) writer.put_string(string, scanner.precision());
    }
  });
  return count;
}

extern "C" DEVICE void __anywarp_fail(Fault fault) {
  print_buffer()->fault = fault;
  __builtin_trap();
}

extern "C" DEVICE void __assertfail(const char* condition, const char* file, unsigned line,
                                    const char* function, unsigned long long character_size) {
  const AssertionPlace place = {
      line,
      {unsigned(__nvvm_read_ptx_sreg_ctaid_x()), unsigned(__nvvm_read_ptx_sreg_ctaid_y()),
       unsigned(__nvvm_read_ptx_sreg_ctaid_z())},
      {unsigned(__nvvm_read_ptx_sreg_tid_x()), unsigned(__nvvm_read_ptx_sreg_tid_y()),
       unsigned(__nvvm_read_ptx_sreg_tid_z())}};
  print_buffer()->fault = Fault::Assertion;
  append_record(RecordKind::Assertion, [&](Writer& writer) {
    writer.put_bytes(&place, sizeof place);
    for (int i = 0; i < 3; ++i) {
      const char* const string = i == 0 ? file : i == 1 ? function : condition;
      writer.put_string(string, string == nullptr ? 0 : ~0U, character_size == 2);
    }
  });
  __builtin_trap();
}

}  // namespace anywarp::lower
