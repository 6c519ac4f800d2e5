#pragma once

#include <string>

// Makes NVIDIA's compilers keep the PTX in what they produce.

namespace anywarp::cli {

// What a program should get when it looks a function up and finds `function`.
void* wrapped_compiler(const char* name, void* function);

// The same for the functions that loaded modules import.
void wrap_imported_compilers();

// The command line with which to start `program` in place of `line`; empty to keep that.
std::wstring assembler_command(std::wstring_view program, std::wstring_view line);

}  // namespace anywarp::cli
