anywarp_library(ir anywarp_support external::abseil)
