# A libFuzzer target for each parser of ours. seeds/NAME holds its first inputs.

if(NOT SDT_SANITIZE)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(fuzzers)

# sdt_fuzzer(NAME target...) makes NAME_fuzzer from NAME.cpp.
function(sdt_fuzzer name)
  add_executable(${name}_fuzzer ${name}.cpp)
  target_compile_options(${name}_fuzzer PRIVATE ${SDT_WARNINGS})
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

sdt_fuzzer(descriptions sdt_site)
sdt_fuzzer(expressions sdt_source)
sdt_fuzzer(filters sdt_query)
sdt_fuzzer(functions sdt_catalog)
sdt_fuzzer(notes sdt_tracefs)
sdt_fuzzer(operands sdt_arch)
sdt_fuzzer(provider_files sdt_signatures)
sdt_fuzzer(recordings sdt_recording sdt_trace_report)
sdt_fuzzer(registry sdt_tracefs)
sdt_fuzzer(rings sdt_inprocess)
sdt_fuzzer(routes sdt_inprocess)
target_sources(routes_fuzzer PRIVATE ../source/inprocess/patching/route_oracle.cpp)
sdt_fuzzer(unwind_tables sdt_elf)
sdt_fuzzer(unwinder sdt_stack)

# A whole ELF file with markers and switches is built, since no binary is kept in the tree.
add_library(notes_seed MODULE notes_seed.c)
target_link_libraries(notes_seed PRIVATE sdt::provider)
target_link_options(notes_seed PRIVATE -nostdlib LINKER:-z,noseparate-code,-z,norelro)
set_target_properties(notes_seed PROPERTIES LIBRARY_OUTPUT_DIRECTORY seeds/notes)
add_dependencies(notes_fuzzer notes_seed)

# Likewise one with jump tables and cold parts, and its unwind table alone.
add_library(functions_seed MODULE ${PROJECT_SOURCE_DIR}/fixtures/functions/branching.c)
target_compile_options(functions_seed PRIVATE -O2 -g0 -fno-sanitize=all -fexceptions)
target_link_options(functions_seed PRIVATE -nostdlib LINKER:-z,noseparate-code,-z,norelro)
set_target_properties(functions_seed PROPERTIES LIBRARY_OUTPUT_DIRECTORY seeds/functions)
add_custom_command(TARGET functions_seed POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory seeds/unwind_tables
  COMMAND ${CMAKE_OBJCOPY} -O binary --only-section=.eh_frame $<TARGET_FILE:functions_seed>
          seeds/unwind_tables/eh_frame)
add_dependencies(functions_fuzzer functions_seed)
add_dependencies(unwind_tables_fuzzer functions_seed)

sdt_fuzzer(editions sdt_edition)
add_library(editions_seed MODULE editions_seed.c)
target_link_options(editions_seed PRIVATE -nostdlib LINKER:-z,noseparate-code,-z,norelro,-q)
set_target_properties(editions_seed PROPERTIES LIBRARY_OUTPUT_DIRECTORY seeds/editions)
add_custom_command(TARGET editions_seed POST_BUILD
  COMMAND sdt-edition twin --calls hook $<TARGET_FILE:editions_seed> -o seeds/editions/twin
  COMMAND sdt-edition build --march x86-64,x86-64-v2 -o seeds/editions/cpus -- ${CMAKE_C_COMPILER}
          -shared -nostdlib -Wl,-z,noseparate-code ${CMAKE_CURRENT_SOURCE_DIR}/editions_seed.c)
add_dependencies(editions_fuzzer editions_seed)
