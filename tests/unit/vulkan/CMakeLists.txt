anywarp_unit_test(vulkan anywarp_device_vulkan anywarp_container spirv_samples)
target_compile_definitions(vulkan_test PRIVATE "ANYWARP_VULKAN_FALLBACKS=\"${ANYWARP_VULKAN_FALLBACKS}\"")
anywarp_test_on_lavapipe(unit.vulkan)
set_property(TEST unit.vulkan APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-NoDriver.*:SystemLavapipe.*:Radv.*:FalseSubgroups.*:BoundLoops.*")

# Runs some tests with another driver or with none, and without the validation layer.
function(anywarp_driver_test name filter manifest)
  add_test(NAME unit.vulkan.${name} COMMAND vulkan_test --gtest_brief=1 "--gtest_filter=${filter}")
  set(environment "ANYWARP_CACHE=${PROJECT_BINARY_DIR}/tests/cache" "VK_ICD_FILENAMES=${manifest}" ${ARGN})
  set_tests_properties(unit.vulkan.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

set(manifests /usr/share/vulkan/icd.d)
find_file(ANYWARP_SYSTEM_LAVAPIPE NAMES lvp_icd.x86_64.json lvp_icd.json PATHS ${manifests} NO_DEFAULT_PATH REQUIRED)
find_file(ANYWARP_SYSTEM_RADV NAMES radeon_icd.x86_64.json radeon_icd.json PATHS ${manifests} NO_DEFAULT_PATH REQUIRED)

anywarp_driver_test(no_driver NoDriver.* "${CMAKE_CURRENT_BINARY_DIR}/absent.json")
anywarp_driver_test(system_lavapipe SystemLavapipe.* "${ANYWARP_SYSTEM_LAVAPIPE}")
anywarp_driver_test(reconvergence *.RunWarps*/Default "${ANYWARP_TEST_VULKAN_DRIVER}")
anywarp_driver_test(false_subgroups FalseSubgroups.* "${ANYWARP_TEST_VULKAN_DRIVER}" LP_NATIVE_VECTOR_WIDTH=1024)
anywarp_driver_test(bound_loops BoundLoops.*:*.RunWarps*/Default "${ANYWARP_TEST_VULKAN_DRIVER}"
                    ANYWARP_DEBUG=validate,bound-loops)

set(programs warps progress groups algorithms)
list(TRANSFORM programs REPLACE .+ "$<TARGET_FILE:cuda_\\0_test>")
list(JOIN programs , programs)
foreach(family hawaii fiji polaris10 vega10 navi10 navi21 gfx1100)
  anywarp_driver_test(${family} Radv.* "${ANYWARP_SYSTEM_RADV}" RADV_FORCE_FAMILY=${family}
                      "ANYWARP_TEST_PROGRAMS=${programs}")
endforeach()
