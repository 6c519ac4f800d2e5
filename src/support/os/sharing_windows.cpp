#include "support/error.h"
#include "support/os/sharing.h"

namespace anywarp::os {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorKind::Unsupported, "on Windows, processes cannot share CUDA memory.");
}

}  // namespace

Descriptor::~Descriptor() {}
Descriptor Descriptor::duplicate() const { refuse(); }
Descriptor create_memory_file(size_t, const void*) { refuse(); }
void map_file(const Descriptor&, uint64_t, void*, size_t) { refuse(); }
Descriptor wrap(const Parcel&) { refuse(); }
Parcel unwrap(int) { refuse(); }
Offer::Offer(std::function<Parcel()>) { refuse(); }  // NOLINT(performance-unnecessary-value-param)
Offer::~Offer() {}
Parcel collect(Ticket) { refuse(); }

}  // namespace anywarp::os
