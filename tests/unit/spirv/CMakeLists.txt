add_library(spirv_samples STATIC samples/samples.cpp samples/warp_samples.cpp)
target_compile_options(spirv_samples PRIVATE -O0)
target_link_libraries(spirv_samples PUBLIC anywarp_compiler random_kernel)

anywarp_unit_test(spirv anywarp_device_interpreter spirv_samples)
target_compile_definitions(spirv_test PRIVATE "ANYWARP_SPIRV_VAL=\"${ANYWARP_SPIRV_VAL}\"")

# For the clients. The validator needs its own package's C++ library, which is newer than the system's.
cmake_path(GET ANYWARP_SPIRV_VAL PARENT_PATH tools)
add_executable(translate_all EXCLUDE_FROM_ALL ../../clients/translate_all.cpp)
set_target_properties(translate_all PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(translate_all SYSTEM PRIVATE "${tools}/../include")
target_link_libraries(translate_all PRIVATE anywarp_compiler anywarp_container anywarp_spirv SPIRV-Tools-shared)
target_link_options(translate_all PRIVATE "-L${tools}/../lib" "LINKER:-rpath,${tools}/../lib" LINKER:--allow-shlib-undefined)
