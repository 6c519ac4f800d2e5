#include <optional>

#include "support/bits.h"
#include "target/spirv/passes.h"

namespace anywarp::spirv {

using namespace ir;

namespace {

// About as long as a round of a loop that waits takes.
constexpr uint64_t nanoseconds_per_reading = 32;

}  // namespace

void lower_clocks(Function& function, const Description& device, const Interface& kernel) {
  const Attributes local = {.space = Space::Local};
  const uint32_t counter = align_up(function.local_bytes, 8U);
  const bool has_readings =
      rewrite(function, [&](Builder& builder, const Instruction& reading) -> std::optional<Values> {
        if (reading.op != Op::Clock) return {};
        if (device.features.device_clock) {
          const Value period = load_header(builder, kernel, i32, offsetof(LaunchHeader, tick_period));
          const Value scaled =
              builder.mul(builder.emit_value(Op::Clock, i64, {}), builder.resize(i64, period));
          return Values{builder.apply_constant(Op::ShrU, scaled, tick_fraction_bits)};
        }
        const Value address = builder.constant(i32, counter);
        const Value time =
            builder.apply_constant(Op::Add, builder.load(i64, address, local), nanoseconds_per_reading);
        builder.store(address, time, local);
        return Values{time};
      });
  if (!has_readings || device.features.device_clock) return;
  function.local_bytes = counter + 8;
  prepend(function, [&](Builder& builder) {
    builder.store(builder.constant(i32, counter), builder.constant(i64, 0), local);
  });
}

}  // namespace anywarp::spirv
