#include "lower/lower.h"

#include "lower/failure.h"
#include "lower/frame.h"
#include "lower/instructions/synchronization.h"
#include "support/demangle.h"

namespace anywarp::lower {
namespace {

void check_launchable(const ptx::Function& function) {
  if (function.required_cluster && function.required_cluster->volume() > 1) {
    unsupported("anywarp cannot run clusters");
  }
}

std::string_view remedy(ErrorKind kind) {
  return kind == ErrorKind::Unsupported
             ? "Change the kernel to avoid this, or run the program on NVIDIA's driver with --device native"
             : "Correct the PTX, or rebuild the program";
}

// Gives nothing if the kernel's barriers are not as planned, and then corrects the plan.
std::optional<LoweredKernel> try_lowering(const ptx::LinkedModule& linked, const Definition& definition,
                                          BarrierUse& plan) {
  const std::string_view name = definition.function->name;
  Kernel kernel(linked, definition, plan);
  try {
    check_launchable(*definition.function);
    start_thread(kernel);
    Frame(kernel, definition).lower_body();
    end_thread(kernel);
    kernel.lower_subroutines();
    if (plan == kernel.found_barriers()) return std::move(kernel).finish();
    plan = kernel.found_barriers();
    return std::nullopt;
  } catch (const Failure& failure) {
    const auto& [place_module, text] = kernel.place();
    fail(failure.kind(), "kernel {} cannot run: {}: `{}`: {}. {}.", demangle(name),
         place_module->source().place(text), ptx::excerpt(text), failure.what(), remedy(failure.kind()));
  } catch (const Error& error) {
    fail(error.kind(), "kernel {} cannot run: {}", demangle(name), error.what());
  }
}

}  // namespace

LoweredKernel lower_kernel(const ptx::LinkedModule& linked, std::string_view name) {
  const std::optional<Definition> definition = linked.find_kernel(name);
  if (!definition) fail(ErrorKind::NotFound, "{} has no kernel {}.", linked.origin(), demangle(name));
  // Few kernels have named barriers, and only those are lowered twice.
  for (BarrierUse plan;;) {
    if (std::optional<LoweredKernel> lowered = try_lowering(linked, *definition, plan))
      return std::move(*lowered);
  }
}

}  // namespace anywarp::lower
