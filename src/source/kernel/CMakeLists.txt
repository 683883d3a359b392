find_program(SDT_BPF_COMPILER NAMES clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14
             DOC "The clang that compiles the BPF program")

if(SDT_HOST STREQUAL other)
  sdt_module(kernel SOURCES other_hosts/kernel_engine.cpp USES sdt_source)
  return()
endif()
if(NOT SDT_BPF_COMPILER)
  message(FATAL_ERROR "The BPF program of sdt-trace needs clang 14 or later")
endif()

set(source ${PROJECT_SOURCE_DIR}/src/source/kernel/bpf/engine.bpf.c)
set(object ${CMAKE_CURRENT_BINARY_DIR}/engine.bpf.o)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/source/kernel/bpf/*.h
     ${PROJECT_SOURCE_DIR}/src/hit/*.h ${SDT_HOST_HEADERS}/*.h)
# For the BPF target, clang does not look where the host keeps <asm/types.h>.
set(includes ${libbpf_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM includes PREPEND -idirafter)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${SDT_BPF_COMPILER} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${SDT_WERROR}>:-Werror>
          -ffreestanding -fno-stack-protector -fno-strict-aliasing -I${PROJECT_SOURCE_DIR}/src
          -I${SDT_HOST_HEADERS} -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. ${includes}
          -c ${source} -o ${object}
  DEPENDS ${source} ${headers}
  COMMENT "Compiling the BPF program"
  COMMAND_EXPAND_LISTS VERBATIM)

# The digest changes the compiler's command line with the program, which compiler caches need:
# they do not see what the assembler includes.
set(digest "")
foreach(file IN LISTS source headers)
  file(MD5 ${file} part)
  string(MD5 digest "${digest}${part}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source} ${headers})
set_source_files_properties(embedded_program.S PROPERTIES
  OBJECT_DEPENDS ${object}
  COMPILE_DEFINITIONS "OBJECT=\"${object}\";DIGEST=\"${digest}\"")

sdt_module(kernel USES sdt_source PRIVATE sdt_stack PkgConfig::libbpf Threads::Threads)
