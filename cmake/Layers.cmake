# Fails the build when a file in src/ includes a module that its own module does not use, directly
# or through the USES of another. Included after all modules; it then runs itself as a script.

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_policy(VERSION 3.21)
  include(${TABLE})

  # The innermost module whose directory holds PATH. A processor's folder has parts of two others.
  function(module_of path result)
    string(REGEX REPLACE "^arch/[^/]+/code/" "code/" path ${path})
    string(REGEX REPLACE "^arch/[^/]+/(agent|inprocess)/" "source/inprocess/" path ${path})
    while(path AND NOT DEFINED may_use_${path})
      get_filename_component(path ${path} DIRECTORY)
    endwhile()
    set(${result} "${path}" PARENT_SCOPE)
  endfunction()

  file(GLOB_RECURSE files RELATIVE ${SOURCES} ${SOURCES}/*.[chS] ${SOURCES}/*.cpp)
  foreach(file IN LISTS files)
    module_of(${file} own)
    file(STRINGS ${SOURCES}/${file} includes REGEX "^# *include \"[a-z].*/")
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "^[^\"]*\"([^\"]*)\".*" "\\1" header "${line}")
      module_of(${header} used)
      if(NOT used IN_LIST may_use_${own})
        message(SEND_ERROR "src/${file} includes ${header}, which src/${own} does not declare")
      endif()
    endforeach()
  endforeach()
  return()
endif()

# Appends to RESULT the directories of the modules that TARGET's PROPERTY leads to.
function(sdt_add_used_directories target property result)
  get_target_property(directory ${target} SOURCE_DIR)
  file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR}/src ${directory})
  list(APPEND ${result} ${directory})
  get_target_property(used ${target} ${property})
  foreach(each IN LISTS used)
    if(each MATCHES "^sdt_")
      sdt_add_used_directories(${each} INTERFACE_LINK_LIBRARIES ${result})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES ${result})
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

# The editions' formats are shared with libsdt, which they do not link.
set(table "set(may_use_runtime runtime)\nset(may_use_edition runtime)\n")
get_property(modules GLOBAL PROPERTY SDT_MODULES)
foreach(module IN LISTS modules)
  set(directories "")
  sdt_add_used_directories(${module} LINK_LIBRARIES directories)
  list(GET directories 0 own)
  string(APPEND table "list(APPEND may_use_${own} ${directories})\n")
endforeach()
file(CONFIGURE OUTPUT layers.cmake CONTENT "${table}")

file(GLOB_RECURSE files CONFIGURE_DEPENDS src/*.[chS] src/*.cpp)
add_custom_command(
  OUTPUT layers.checked
  COMMAND ${CMAKE_COMMAND} -DTABLE=${PROJECT_BINARY_DIR}/layers.cmake
          -DSOURCES=${PROJECT_SOURCE_DIR}/src -P ${CMAKE_CURRENT_LIST_FILE}
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  DEPENDS ${files} ${PROJECT_BINARY_DIR}/layers.cmake
  COMMENT "Checking the layers")
add_custom_target(layers ALL DEPENDS layers.checked)
