if(ANYWARP_CPU)
  anywarp_unit_test(cpu anywarp_compiler anywarp_llvm random_kernel)

  # The same kernels give the same results with every optimisation off.
  set(switches zero-denormals split-inductions split-addresses merge-accesses lane-runs scalar-divisions scalar-masks
               vector-atomics fuse-tests split-vectors page-tests prefetch whole-warp-rounds
               rounds-in-memory short-rows prefetch-walks uniform-shuffles)
  list(TRANSFORM switches PREPEND no-)
  list(JOIN switches , switches)
  add_test(NAME unit.cpu.unoptimised COMMAND cpu_test --gtest_brief=1)
  set_tests_properties(unit.cpu.unoptimised PROPERTIES TIMEOUT 600 ENVIRONMENT
                                                       "ANYWARP_DEBUG=${switches};ANYWARP_TEST_SEEDS=14")
endif()
