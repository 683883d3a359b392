# How this project declares its modules and commands.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})

# Designated initialisers that leave members at their defaults are the house style.
set(SDT_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # GCC 12 raises these falsely inside std::optional and std::string.
  list(APPEND SDT_WARNINGS -Wno-maybe-uninitialized -Wno-restrict)
  if(CMAKE_UNITY_BUILD)  # where it takes every source file for a header
    list(APPEND SDT_WARNINGS $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  endif()
endif()
if(SDT_WERROR)
  list(APPEND SDT_WARNINGS -Werror)
endif()

# The folder of src/arch for the processor that the commands are to run on.
string(REGEX REPLACE "^AMD64$" x86_64 SDT_HOST "${CMAKE_SYSTEM_PROCESSOR}")
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8 OR NOT IS_DIRECTORY ${PROJECT_SOURCE_DIR}/src/arch/${SDT_HOST}/host)
  set(SDT_HOST other)
endif()
set(SDT_HOST_SOURCES ${PROJECT_SOURCE_DIR}/src/arch/${SDT_HOST})
set(SDT_HOST_HEADERS ${SDT_HOST_SOURCES}/host)

# sdt_module(NAME [SOURCES file...] [USES target...] [PRIVATE target...]) makes the library
# sdt_NAME, by default of every source in the directory.
function(sdt_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp *.S)
  endif()
  add_library(sdt_${name} STATIC ${arg_SOURCES})
  target_include_directories(sdt_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${SDT_HOST_HEADERS})
  target_compile_options(sdt_${name} PRIVATE ${SDT_WARNINGS})
  target_link_libraries(sdt_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY SDT_MODULES sdt_${name})
endfunction()

# sdt_tool(NAME target...) makes and installs the command sdt-NAME from sdt_NAME.cpp.
function(sdt_tool name)
  add_executable(sdt-${name} sdt_${name}.cpp)
  target_compile_options(sdt-${name} PRIVATE ${SDT_WARNINGS})
  target_link_libraries(sdt-${name} PRIVATE sdt_cli ${ARGN})
  target_link_options(sdt-${name} PRIVATE LINKER:--as-needed)
  add_executable(sdt::${name} ALIAS sdt-${name})
  set_target_properties(sdt-${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY SDT_COMMANDS sdt-${name})
  install(TARGETS sdt-${name} EXPORT sdt)
endfunction()

# Sets RESULT to the targets that DIRECTORY and its subdirectories have declared so far.
function(sdt_targets_below directory result)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    sdt_targets_below(${child} below)
    list(APPEND targets ${below})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
