#pragma once

#include <string>

// The part of the command that differs between Linux and Windows. It holds the entry point too.

namespace anywarp::cli {

// A shell's statuses for a program that cannot start.
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;

// The whole command, whose arguments are UTF-8. Returns its exit status.
int run_command(int count, char** arguments);

// Found relative to the command's own file. They throw Error if it is missing.
std::string installed_library(const char* name);
std::string driver_path();

enum class Libraries { Ours, Native };

// Runs the program in this process's place, or on Windows waits for its status. `arguments` is the end of the
// command's own, with its null. If the program cannot start, says why and returns the status that a shell
// would. Throws Error if libraries cannot be redirected.
int launch(char* const* arguments, Libraries libraries);

}  // namespace anywarp::cli
