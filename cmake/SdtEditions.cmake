# sdt_add_editions(TARGET MARCH cpu...)
#
# Builds an executable or shared library with an edition for each value of -march. Call it with the
# same list for each object library that goes into it. It needs the Makefile or Ninja generators.
function(sdt_add_editions target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "MARCH")
  if(NOT arg_MARCH OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: sdt_add_editions(TARGET MARCH x86-64 x86-64-v3 ...)")
  endif()
  if(NOT CMAKE_GENERATOR MATCHES "Makefiles|Ninja")
    message(FATAL_ERROR "sdt_add_editions needs the Makefile or Ninja generators")
  endif()
  if(CMAKE_VERSION VERSION_LESS 3.21)
    message(FATAL_ERROR "sdt_add_editions needs CMake 3.21; earlier ones would link the base only")
  endif()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    message(FATAL_ERROR
      "sdt_add_editions: ${target} is a static library, which would be linked in its base edition "
      "only; make it an OBJECT library")
  endif()

  if(TARGET sdt-edition)
    get_target_property(directory sdt-edition RUNTIME_OUTPUT_DIRECTORY)
    set(command ${directory}/sdt-edition)
    add_dependencies(${target} sdt-edition)
  elseif(TARGET sdt::edition)
    get_target_property(command sdt::edition LOCATION)
  else()
    find_program(SDT_EDITION_COMMAND sdt-edition REQUIRED)
    set(command ${SDT_EDITION_COMMAND})
  endif()

  # The build tool runs compilers side by side already.
  list(JOIN arg_MARCH "," marches)
  set(launcher ${command} build --march ${marches} -j 1 --)
  foreach(language C CXX)
    get_target_property(former ${target} ${language}_COMPILER_LAUNCHER)
    if(NOT former)
      set(former "")
    endif()
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher} ${former})
    set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER ${launcher})
  endforeach()
  # A launcher is no reason for make to compile again, but a definition is.
  string(MD5 digest "${marches}")
  target_compile_definitions(${target} PRIVATE SDT_EDITIONS_${digest})
  # A precompiled header is good for one -march only.
  set_property(TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
endfunction()
