#pragma once

#include "libs/maths/kernels/number.h"

// The sources of random words, in the orders that cuRAND's manual gives. The host runs the same code as a
// kernel does: each `draw` is the work of one thread.

namespace anywarp::curand {

using maths::Index;
using Word = unsigned;
using Wide = unsigned long long;

// An item is the words that make one value, or one pair of normal values. They are stored where that will be,
// so word w of item i goes to words[(i * per_item + w) * spacing].
struct Draw {
  Word* words;
  Index items;
  int per_item;
  int spacing;
  // How far the generator has come. It is in memory, so that each launch of a graph gets new numbers.
  const Wide* position;
  void* states;
  Index threads;
  Wide seed;
};

struct Advance {
  Wide* position;
  Wide steps;
};

// Marsaglia, "Xorshift RNGs", 2003.
struct Xorwow {
  SHARED Word next() {
    const Word mixed = shifts[0] ^ (shifts[0] >> 2);
    for (int index = 0; index < 4; ++index) shifts[index] = shifts[index + 1];
    shifts[4] ^= (shifts[4] << 4) ^ mixed ^ (mixed << 1);
    return shifts[4] + (counter += counter_step);
  }

  static constexpr Word counter_step = 362437;
  Word shifts[5];
  Word counter;
};

// L'Ecuyer, "Good parameters and implementations for combined multiple recursive random number generators",
// 1999. Its words run from 1 to the first modulus.
struct Mrg32k3a {
  static constexpr Wide moduli[2] = {4294967087, 4294944443};
  static constexpr Wide near[2] = {1403580, 527612};
  static constexpr Wide far[2] = {810728, 1370589};  // Negated.

  template <int which>
  SHARED Word step() {
    constexpr Wide modulus = moduli[which];
    Word* const last = parts[which];
    Wide sum = near[which] * last[which + 1] + far[which] * Word(modulus - last[0]);
    for (int fold = 0; fold < 2; ++fold) sum = (sum >> 32) * Word(0 - modulus) + Word(sum);
    last[0] = last[1];
    last[1] = last[2];
    return last[2] = Word(sum >= modulus ? sum - modulus : sum);
  }

  SHARED Word next() {
    const Word first = step<0>();
    const Word second = step<1>();
    constexpr Word modulus = moduli[0];
    return first - second + (first <= second ? modulus : 0);
  }

  Word parts[2][3];
};

// The threads' sequences take turns, an item each.
template <typename Engine>
SHARED void draw_in_turns(const Draw& work, Index thread) {
  Index item = thread - static_cast<Index>(*work.position % static_cast<Word>(work.threads));
  if (item < 0) item += work.threads;
  if (item >= work.items) return;
  Engine engine = static_cast<Engine*>(work.states)[thread];
  if (work.per_item * work.spacing == 1) {
    for (; item < work.items; item += work.threads) work.words[item] = engine.next();
  } else if (work.per_item == 2 && work.spacing == 1) {
    for (; item < work.items; item += work.threads) {
      for (int word = 0; word < 2; ++word) work.words[2 * item + word] = engine.next();
    }
  } else {
    for (; item < work.items; item += work.threads) {
      for (int word = 0; word < work.per_item; ++word)
        work.words[(item * work.per_item + word) * work.spacing] = engine.next();
    }
  }
  static_cast<Engine*>(work.states)[thread] = engine;
}

// Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011. 65,536 sequences take turns, four
// words each, and the position counts words.
SHARED void draw_philox(const Draw& work, Index thread) {
  const Wide group = *work.position / 4 + thread;
  Word x[4] = {Word(group >> 16), Word(group >> 48), Word(group) & 0xffff, 0};
  Word keys[2] = {Word(work.seed), Word(work.seed >> 32)};
  for (int round = 0; round < 10; ++round, keys[0] += 0x9E3779B9, keys[1] += 0xBB67AE85) {
    const Wide first = Wide{0xD2511F53} * x[0];
    const Wide second = Wide{0xCD9E8D57} * x[2];
    x[0] = Word(second >> 32) ^ x[1] ^ keys[0];
    x[1] = Word(second);
    x[2] = Word(first >> 32) ^ x[3] ^ keys[1];
    x[3] = Word(first);
  }
  const Index start = 4 * thread - static_cast<Index>(*work.position % 4);
  const Index count = work.items * work.per_item;
  if (start >= 0 && start + 4 <= count) {
    for (int word = 0; word < 4; ++word) work.words[start + word] = x[word];
  } else {
    for (int word = 0; word < 4; ++word) {
      if (start + word >= 0 && start + word < count) work.words[start + word] = x[word];
    }
  }
}

// Saito and Matsumoto, "Variants of Mersenne Twister suitable for graphic processors", 2013. Sequences take
// turns, 256 words each, and those words do not depend on each other.
struct Mtgp32 {
  static constexpr int length = 351;
  static constexpr int turn = 256;

  // Makes the sequence's word of that index.
  SHARED Word make(Word index) {
    const auto word = [&](Word ahead) -> Word& { return ring[(index + ahead) % 1024]; };
    Word x = (word(0) & mask) ^ word(1);
    x ^= (x << left) ^ (word(middle) >> right);
    word(length) = x ^= recursion[x % 16];
    Word mixed = word(middle - 1);
    mixed ^= mixed >> 16;
    return x ^ tempering[(mixed ^ (mixed >> 8)) % 16];
  }

  Word middle, left, right, mask;
  Word recursion[16];
  Word tempering[16];
  Word ring[1024];
};

// Takes every `lanes`th word of one sequence's turns, and calls `meet` after each turn.
template <typename Meet>
SHARED void draw_mtgp32(const Draw& work, Index sequence, int lane, int lanes, const Meet& meet) {
  const Index round_words = work.threads * Mtgp32::turn;
  const auto position = static_cast<Index>(*work.position);
  const Index count = work.items * work.per_item;
  for (Index round = position / round_words; round * round_words < position + count; ++round) {
    for (int word = lane; word < Mtgp32::turn; word += lanes) {
      const Index place = round * round_words + sequence * Mtgp32::turn + word - position;
      if (place >= 0 && place < count)
        work.words[place] = static_cast<Mtgp32*>(work.states)[sequence].make(round * Mtgp32::turn + word);
    }
    meet();
  }
}

// A dimension's state is its direction vectors, and then the constant that scrambles it. Here `threads`
// counts dimensions, and each has its share of the items.
template <typename T>
SHARED void draw_sobol(const Draw& work, Index item, Index dimension) {
  constexpr int bits = 8 * sizeof(T);
  const T* vectors = static_cast<const T*>(work.states) + dimension * (bits + 1);
  const T last = T(*work.position + work.items - 1);
  const T index = T(*work.position + item);
  const T gray = index ^ (index >> 1);
  const bool wraps = last < T(*work.position);
  T value = vectors[bits];
  for (int bit = 0; bit < bits && (wraps || last >> bit != 0); ++bit)
    value ^= vectors[bit] & (0 - (gray >> bit & 1));
  const Index place = dimension * work.items + item;
  if (sizeof(T) == 4) {
    work.words[place * work.spacing] = Word(value);
  } else if (work.per_item == 1) {
    work.words[place] = Word(value >> (bits - 32));
  } else {
    work.words[2 * place] = Word(value);
    work.words[2 * place + 1] = Word(value >> (bits - 32));
  }
}

}  // namespace anywarp::curand
