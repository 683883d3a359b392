# A libFuzzer target for each parser of ours. fuzz/seeds/NAME holds its first inputs.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(fuzzers)

# sdt_fuzzer(NAME target...) makes NAME_fuzzer from NAME.cpp.
function(sdt_fuzzer name)
  add_executable(${name}_fuzzer ${name}.cpp)
  target_compile_options(${name}_fuzzer PRIVATE ${SDT_WARNINGS})
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

sdt_fuzzer(descriptions sdt_site)
sdt_fuzzer(filters sdt_trace)
sdt_fuzzer(notes sdt_tracefs)
sdt_fuzzer(operands sdt_site)
sdt_fuzzer(provider_files sdt_signatures)
sdt_fuzzer(registry sdt_tracefs)
sdt_fuzzer(rings sdt_trace_inprocess)

# A whole ELF file with markers and switches is built, since no binary is kept in the tree.
add_library(notes_seed MODULE notes_seed.c)
target_link_libraries(notes_seed PRIVATE sdt::provider)
target_link_options(notes_seed PRIVATE -nostdlib LINKER:-z,noseparate-code,-z,norelro)
set_target_properties(notes_seed PROPERTIES LIBRARY_OUTPUT_DIRECTORY seeds/notes)
add_dependencies(notes_fuzzer notes_seed)
