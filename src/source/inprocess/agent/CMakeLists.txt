# The library that sdt-trace preloads or injects. It links nothing, not even libc, and whatever flags the
# build has: a sanitizer, a stack protector or a vector register would each break a hit.
foreach(flags C_FLAGS ASM_FLAGS MODULE_LINKER_FLAGS)
  set(CMAKE_${flags} "")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c ${SDT_HOST_SOURCES}/agent/*.[cS])
add_library(sdt_agent MODULE ${sources})
include(${SDT_HOST_SOURCES}/agent/flags.cmake)
set_target_properties(sdt_agent PROPERTIES
  OUTPUT_NAME sdt-agent C_STANDARD 11 C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF
  UNITY_BUILD OFF)
target_include_directories(sdt_agent PRIVATE ${PROJECT_SOURCE_DIR}/src ${SDT_HOST_HEADERS})
target_compile_definitions(sdt_agent PRIVATE _GNU_SOURCE)
target_compile_options(sdt_agent PRIVATE ${SDT_WARNINGS} -O2 -ffreestanding -mgeneral-regs-only
  -fno-stack-protector -fno-sanitize=all -fno-strict-aliasing -fno-asynchronous-unwind-tables
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
target_link_options(sdt_agent PRIVATE -nostdlib -fno-sanitize=all
  LINKER:-z,initfirst LINKER:-z,now LINKER:-z,defs LINKER:-z,separate-code)
install(TARGETS sdt_agent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/sdt)
