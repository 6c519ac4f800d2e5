#pragma once

#include "device/catalog.h"

namespace anywarp::device {

// The device `interpreter:LANES`, which interprets the IR that the SPIR-V emitter gets for subgroups of that
// size. Throws Error unless there are 1 to 64 lanes.
Candidate interpreter_candidate(unsigned lanes);

// The same, in the place of another device.
std::unique_ptr<Device> open_interpreter(std::string id, std::string name, unsigned lanes);

}  // namespace anywarp::device
