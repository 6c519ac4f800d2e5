anywarp_library(passes anywarp_ir)
file(GLOB nested_sources CONFIGURE_DEPENDS math/*.cpp rolling/*.cpp schedule/*.cpp vector/*.cpp warps/*.cpp)
target_sources(anywarp_passes PRIVATE ${nested_sources})
