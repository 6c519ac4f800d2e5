add_library(anywarp_injection STATIC injection.cpp)
target_link_libraries(anywarp_injection PUBLIC anywarp_support anywarp_maths_names)
target_link_libraries(anywarp PRIVATE anywarp_injection)

add_library(anywarp-redirect SHARED compilers.cpp redirect.cpp)
target_link_libraries(anywarp-redirect PRIVATE anywarp_injection)
anywarp_ship(anywarp-redirect)
add_dependencies(anywarp anywarp-redirect)
