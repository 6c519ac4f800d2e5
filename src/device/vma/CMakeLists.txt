anywarp_library(vma external::vma external::vulkan_headers)
target_compile_definitions(anywarp_vma PUBLIC VK_NO_PROTOTYPES VMA_VULKAN_VERSION=1002000)
