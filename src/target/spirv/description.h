#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dim3.h"

namespace anywarp::spirv {

struct Features {
#define FEATURE(name, source) bool name = false;
#include "target/spirv/features.def"
#undef FEATURE
};

// What Vulkan leaves open and the driver probe finds out.
struct Behaviour {
  bool fuses32 = false;  // Whether `fma` rounds once.
  bool fuses64 = false;
  bool fuses_slowly32 = false;  // Whether a product and a sum are several times as fast as that.
  bool adds16 = false;          // Whether f16 sums and products are correctly rounded.
  bool fuses16 = false;
  bool narrows_slowly = false;  // Whether integer instructions turn f32 into f16 faster than its own does.
  bool keeps_denormals16 = false;
  bool keeps_denormals32 = false;
  bool keeps_denormals64 = false;
  bool flushes_denormals32 = false;    // Whether it always does, unasked.
  bool rounds64 = false;               // Whether f64 is rounded to whole numbers correctly.
  bool orders_zeros = false;           // Whether minimum and maximum put -0 below +0.
  bool accurate_functions = false;     // Whether exp2, log2, sin and cos are within PTX's bounds.
  bool has_subgroup_barriers = false;  // Whether a subgroup's control barrier leaves the others alone.
  bool accurate_reciprocals = false;   // Whether approximate quotients and roots are within PTX's bounds.
  // Whether a load from an address that a subgroup agrees on happens even where none of its threads goes.
  bool speculates_loads = false;
  bool nests_shallowly = false;  // Whether it loses track of branches that are nested over 80 deep.
  bool tears_vectors = false;    // Whether another thread may see half of one 16-byte access.
};

// All that compiled code depends on, so that code can be made for a device that is not present.
// The default limits are the least that Vulkan allows.
struct Description {
  std::string name;
  Features features;
  Behaviour behaviour;
  uint32_t push_constant_bytes = 128;
  uint32_t shared_bytes = 16384;
  uint32_t max_threads = 128;
  Dim3 max_block{128, 128, 64};
  // What kernels that use warps run in. It is 0 without full subgroups whose shuffles and ballots work.
  uint32_t subgroup_size = 0;

  bool has_exact_halves() const {
    return features.float16 && features.nearest16 && behaviour.keeps_denormals16;
  }
};

std::string to_json(const Description& description);
// Throws Error, naming what is malformed or missing.
Description from_json(std::string_view text);

// AMD's chip families as RADV reports them: "polaris10", "navi21" and so on.
std::vector<std::string> builtin_description_names();
std::optional<Description> builtin_description(std::string_view name);

}  // namespace anywarp::spirv
