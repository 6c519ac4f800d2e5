#pragma once

#include "support/error.h"

namespace anywarp {

// An Error is the one right answer to bad input. Any other exception is a bug.
template <typename Work>
void tolerating(const Work& work) {
  try {
    work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace anywarp
