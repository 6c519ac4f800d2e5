# What the tests of the Vulkan device share.

set(lavapipe "${ANYWARP_DEPS}/lavapipe")
find_file(ANYWARP_TEST_VULKAN_DRIVER lvp_icd.x86_64.json HINTS "${lavapipe}/share/vulkan/icd.d"
          PATHS /usr/share/vulkan/icd.d REQUIRED)
find_program(ANYWARP_SPIRV_VAL spirv-val HINTS "${lavapipe}/bin" REQUIRED)

# The ANYWARP_DEBUG switches that make lavapipe take the paths of a poor, discrete GPU.
string(JOIN , ANYWARP_VULKAN_FALLBACKS vulkan-staging vulkan-paged vulkan-slices vulkan-least-limits without-float16
       without-dot_product without-global8 without-global16 without-shared_layout without-global_float_add32)

# Gives a test lavapipe as its Vulkan driver, and fails it on any message of the validation layer, which also
# checks synchronisation and puts every module through spirv-val's rules. Debian's layer is older than
# maximal reconvergence, so unit.vulkan.reconvergence tests that without it.
function(anywarp_test_on_lavapipe test)
  set_property(
    TEST ${test} APPEND
    PROPERTY ENVIRONMENT "VK_ICD_FILENAMES=${ANYWARP_TEST_VULKAN_DRIVER}" VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
             VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT_MODIFICATION
                                            ANYWARP_DEBUG=string_append:,without-maximal_reconvergence)
  set_property(TEST ${test} APPEND PROPERTY FAIL_REGULAR_EXPRESSION "VUID-"
                                            "Validation (Error|Warning|Performance Warning)")
endfunction()
