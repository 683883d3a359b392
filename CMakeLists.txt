cmake_minimum_required(VERSION 3.21)
project(sdt VERSION 0.1.0 DESCRIPTION "Statically defined tracing for Linux" LANGUAGES C)

# A project that embeds this one gets the headers and the runtime, which need no other package.
option(SDT_BUILD_TOOLS "Build the sdt-* commands" ${PROJECT_IS_TOP_LEVEL})
option(SDT_INSTALL "When embedded, install the headers even if nothing links the runtime" OFF)
option(SDT_BUILD_TESTS "Build the tests and their fixtures" OFF)
option(SDT_SANITIZE "Build with ASan and UBSan, and add the fuzzers" OFF)
option(SDT_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Provider.cmake)
add_subdirectory(src/runtime)

if(SDT_BUILD_TOOLS)
  enable_language(CXX ASM)
  include(cmake/Dependencies.cmake)
  if(SDT_SANITIZE)
    include(cmake/Sanitize.cmake)
  endif()
  # A module uses only those before it.
  foreach(module base hit site value arch elf dwarf code process signatures catalog tracefs stack query
                 source report run edition dtrace cli commands)
    add_subdirectory(src/${module})
  endforeach()
  include(cmake/Layers.cmake)
  add_subdirectory(tools)
  add_subdirectory(examples)
  include(cmake/SdtEditions.cmake)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  # All that is no test: what `./dev build` makes.
  sdt_targets_below(${PROJECT_SOURCE_DIR} products)
  add_custom_target(products)
  add_dependencies(products ${products})
elseif(NOT SDT_BUILD_TOOLS AND NOT SDT_INSTALL)
  include(cmake/Embedded.cmake)
endif()

if(SDT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(fixtures)
  add_subdirectory(tests)
endif()
