// The driver's error messages, for programs that want them as data.

#include <utility>

#include "driver/api/api_call.h"
#include "driver/journal.h"
#include "support/file.h"

using namespace anywarp::driver;

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void* data, CUlogsCallbackHandle* handle) {
  return early_call([&] { store_if_wanted(handle, journal::subscribe(required(callback), data)); });
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  return early_call([&] { journal::unsubscribe(handle); });
}

CUresult cuLogsCurrent(CUlogIterator* position, unsigned flags) {
  return early_call([&] {
    require_flags(flags, 0);
    *required(position) = journal::end();
  });
}

CUresult cuLogsDumpToFile(CUlogIterator* position, const char* path, unsigned flags) {
  return early_call([&] {
    require_flags(flags, 0);
    unsigned next = position != nullptr ? *position : 0;
    anywarp::write_file(required(path), journal::read(next, SIZE_MAX));
    store_if_wanted(position, next);
  });
}

CUresult cuLogsDumpToMemory(CUlogIterator* position, char* buffer, size_t* size, unsigned flags) {
  return early_call([&] {
    require_flags(flags, 0);
    required(buffer);
    const size_t room = std::exchange(*required(size), 0);
    if (room == 0) decline(CUDA_ERROR_INVALID_VALUE, "the buffer has no room");
    unsigned first = 0;
    *size = journal::read(position != nullptr ? *position : first, room - 1).copy(buffer, room - 1);
    buffer[*size] = '\0';
  });
}
