# The loader gives an audit library a namespace of its own. With no dependency, it loads no second libc there.
add_library(anywarp-audit MODULE assembler.cpp audit.cpp soname.cpp)
target_compile_options(anywarp-audit PRIVATE -ffreestanding -fno-exceptions -fno-stack-protector -fno-sanitize=all)
target_link_options(anywarp-audit PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(anywarp-audit PRIVATE anywarp_wrapping anywarp_maths_names)
anywarp_ship(anywarp-audit)
add_dependencies(anywarp anywarp-audit)
