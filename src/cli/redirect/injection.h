#pragma once

#include <filesystem>

#include "support/os/windows.h"

namespace anywarp::cli {

inline constexpr const char* redirect_library_name = "anywarp-redirect.dll";
inline constexpr const char* driver_library_name = "nvcuda.dll";

// What a process is given, each after those that it needs. Windows answers a bare name with a library that
// is loaded already, wherever the program keeps NVIDIA's.
inline constexpr const char* injected_libraries[] = {redirect_library_name, driver_library_name, "nvml.dll",
                                                     "anywarp-maths.dll", ANYWARP_MATHS_LIBRARIES};

// The one of those that a request to the loader names, in any folder; null if there is none.
const char* replacement_for(std::wstring_view request);

// Makes a new process, whose first thread has not run, load those of `folder` before its own. Only the
// process's memory changes. Throws Error: Unsupported for a 32-bit process.
void inject(HANDLE process, HANDLE thread, const std::filesystem::path& folder);

}  // namespace anywarp::cli
