# libsdt: what runs inside users' programs. C, and libc alone.

set(sources code_copy.c lock.c switches.c edition/carry.c edition/swap.c edition/twin_file.c)

add_library(sdt_runtime SHARED ${sources})
add_library(sdt_runtime_static STATIC ${sources})
set_target_properties(sdt_runtime PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# The rules of sdt_switch_set outlive the plug-in that made them.
target_link_options(sdt_runtime PRIVATE LINKER:-z,nodelete)
set_target_properties(sdt_runtime_static PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

foreach(name runtime runtime_static)
  add_library(sdt::${name} ALIAS sdt_${name})
  set_target_properties(sdt_${name} PROPERTIES
    OUTPUT_NAME sdt EXPORT_NAME ${name} C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(sdt_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(sdt_${name} PRIVATE ${SDT_WARNINGS})
  target_link_libraries(sdt_${name} PUBLIC sdt_provider -pthread)
endforeach()

install(TARGETS sdt_runtime sdt_runtime_static EXPORT sdt)
