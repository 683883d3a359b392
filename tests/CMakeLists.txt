find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test; unoptimised, they build twice as fast.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_custom_target(sanitized_tests)

# sdt_tests(NAME SOURCES file... [USES target...] [NEEDS target...] [LABEL label] [SERIAL]) makes
# NAME_test. SERIAL is for tests whose probes would reach the processes of others. NEEDS names
# the commands and fixtures that it runs. The label `unit` marks tests that need neither,
# and `engine` those of the patcher, the supervisor and the unwinder. Both also run under
# the sanitizers.
function(sdt_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SERIAL" "LABEL" "SOURCES;USES;NEEDS")
  add_executable(${name}_test ${arg_SOURCES})
  target_compile_options(${name}_test PRIVATE ${SDT_WARNINGS})
  target_link_libraries(${name}_test PRIVATE sdt_test_support ${arg_USES})
  if(arg_NEEDS)
    add_dependencies(${name}_test ${arg_NEEDS})
  endif()
  if(NOT arg_LABEL)
    set(arg_LABEL system)
  endif()
  if(arg_LABEL MATCHES "^(unit|engine)$")
    add_dependencies(sanitized_tests ${name}_test)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES LABELS ${arg_LABEL} TIMEOUT 1800
                       RUN_SERIAL ${arg_SERIAL})
endfunction()

file(GLOB_RECURSE lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
# Most tests compile for x86-64 or hold its code. These run anywhere, and need no compiler.
if(SDT_HOST STREQUAL x86_64)
  list(FILTER lists EXCLUDE REGEX "^arch/aarch64/on_host/")
else()
  list(FILTER lists INCLUDE REGEX
       "^(arch/${SDT_HOST}/on_host|commands/trace|runtime|source/inprocess/(agent|attach)|support)/CMakeLists.txt")
endif()
foreach(list IN LISTS lists)
  get_filename_component(directory ${list} DIRECTORY)
  if(directory)
    add_subdirectory(${directory})
  endif()
endforeach()
