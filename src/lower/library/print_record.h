#pragma once

// The layout of the print buffer. Device code and host code both include this, so it includes nothing.
namespace anywarp::lower {

// Why a thread has trapped, where the device library knows.
enum class Fault : unsigned { None, Assertion, StackOverflow, BadCall, BadFree, WideAtomic };

// The records follow it. Memory that no record has used is zero.
struct PrintHeader {
  unsigned capacity;  // Bytes for records.
  unsigned used;      // Bytes handed out. It passes the capacity when a record does not fit.
  unsigned dropped;   // Records that did not fit.
  Fault fault;        // Set even if an assertion's record does not fit.
};

// A record starts with a word: its size in bytes, a multiple of 4 that counts this word, plus its kind.
// The word is written last. Nothing after it is aligned, and every string ends with a NUL.
enum class RecordKind : unsigned {
  // The format string, with each argument straight after the character that takes it. A string argument is
  // its pointer and then, unless that is null, its characters.
  Print = 1,
  // An AssertionPlace, then the file, the function and the condition.
  Assertion = 2,
};

inline constexpr unsigned record_kind_mask = 3;

struct AssertionPlace {
  unsigned line;
  unsigned block[3];
  unsigned thread[3];
};

// Finds the arguments that a printf format takes, one character at a time.
class FormatScanner {
 public:
  enum class Argument { None, Star, Integer, Float, Pointer, String };

  constexpr Argument next(char character) {
    if (!in_conversion_) {
      in_conversion_ = character == '%';
      precision_ = -1;
      longs_ = 0;
      return Argument::None;
    }
    if (character >= '0' && character <= '9') {
      if (precision_ >= 0 && precision_ < 100'000'000) precision_ = precision_ * 10 + (character - '0');
      return Argument::None;
    }
    if (character == '*') return Argument::Star;
    if (character == '.') precision_ = 0;
    longs_ += character == 'l' ? 1 : is_one_of<'j', 'z', 't'>(character) ? 2 : 0;
    in_conversion_ = is_one_of<'.', ' ', '#', '+', '-', '\''>(character) || is_length(character);
    if (is_one_of<'d', 'i', 'o', 'u', 'x', 'X', 'c'>(character)) return Argument::Integer;
    if (is_one_of<'a', 'e', 'f', 'g'>(static_cast<char>(character | 0x20))) return Argument::Float;
    return character == 's' ? Argument::String : character == 'p' ? Argument::Pointer : Argument::None;
  }

  static constexpr bool is_length(char character) {
    return is_one_of<'h', 'l', 'L', 'j', 'z', 't'>(character);
  }

  // The size, and the alignment, of the argument that `next` has just asked for.
  constexpr unsigned bytes(Argument argument) const {
    if (argument == Argument::Integer) return longs_ == 0 ? 4 : longs_ == 1 ? sizeof(long) : 8;
    return argument == Argument::Star ? 4 : 8;
  }

  // Takes the value of a `*`.
  constexpr void give_star(int value) {
    if (precision_ >= 0) precision_ = value;
  }

  constexpr bool in_conversion() const { return in_conversion_; }
  constexpr int precision() const { return precision_; }  // Negative if there is none.

 private:
  template <char... Characters>
  static constexpr bool is_one_of(char character) {
    return ((character == Characters) | ...);
  }

  bool in_conversion_ = false;
  int precision_ = -1;
  unsigned longs_ = 0;
};

}  // namespace anywarp::lower
