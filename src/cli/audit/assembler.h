#pragma once

namespace anywarp::cli {

// If this process is NVIDIA's ptxas or nvlink, and would leave the PTX out of its cubin, starts it again with
// options that keep it. Takes the vectors that the kernel put on the stack.
void make_assembler_keep_ptx(int count, char** arguments, char** environment);

}  // namespace anywarp::cli
