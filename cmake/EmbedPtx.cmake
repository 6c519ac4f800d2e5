# Writes to OUTPUT an initialiser {"name", "text"} for each PTX file of MODULES.
set(items "")
foreach(module IN LISTS MODULES)
  file(READ "${module}" text)
  string(APPEND items "{\"anywarp's ${module}\", R\"ptx(${text})ptx\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${items}")
