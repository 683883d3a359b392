# The agent's ring writer against the tracer's reader, in one process under ThreadSanitizer.
if(NOT TARGET sdt_agent OR SDT_SANITIZE)
  return()
endif()

set(engine ${PROJECT_SOURCE_DIR}/src/source/inprocess)
add_compile_options(-O1 -g1 -fsanitize=thread -fno-builtin ${SDT_WARNINGS})
add_link_options(-fsanitize=thread)
include_directories(${SDT_HOST_HEADERS})

add_library(rings_race_driver OBJECT rings_race.cpp writer.c)
target_compile_definitions(rings_race_driver PRIVATE _GNU_SOURCE)
target_link_libraries(rings_race_driver PUBLIC sdt_base Threads::Threads)

# The linter takes one command for each file, and these files have theirs already.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_library(rings_race_reader OBJECT ${engine}/hit_clock.cpp ${engine}/ring_reader.cpp
            ${engine}/shared_memory.cpp)
target_link_libraries(rings_race_reader PUBLIC sdt_base)

add_custom_target(rings_races)

# With WEAKENED, the writer has no ordering of that kind, and the sanitizer must find the race.
function(add_race_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "WEAKENED" "")
  add_library(${name}_writer OBJECT ${engine}/agent/memory.c ${engine}/agent/gate.c
              ${engine}/agent/hit.c ${engine}/agent/rings.c ${engine}/agent/slots.c
              ${engine}/agent/history.c ${engine}/agent/threads.c)
  target_compile_definitions(${name}_writer PRIVATE _GNU_SOURCE)
  target_include_directories(${name}_writer PRIVATE ${PROJECT_SOURCE_DIR}/src)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_writer rings_race_driver rings_race_reader)
  add_dependencies(rings_races ${name})
  # Older sanitizers cannot cope with how widely newer kernels scatter the address space.
  add_test(NAME ${name} COMMAND setarch -R $<TARGET_FILE:${name}>)
  set_tests_properties(${name} PROPERTIES LABELS system TIMEOUT 600
                       ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
  if(arg_WEAKENED)
    target_compile_definitions(${name}_writer PRIVATE WEAKENED_${arg_WEAKENED})
    target_compile_options(${name}_writer PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/weaken.h)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  endif()
endfunction()

add_race_test(rings_race)
add_race_test(rings_race_without_release WEAKENED RELEASE)
add_race_test(rings_race_without_acquire WEAKENED ACQUIRE)
