# Inside a project that uses only our headers, we build and install nothing.

# Runs once that project has declared all its targets. Our install rules stay, unused, since CMake
# needs them if the project exports a library that links sdt::provider.
function(sdt_private_exclude_unless_linked directory)
  sdt_targets_below(${CMAKE_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    if("${linked};${passed_on}" MATCHES "sdt(::|_)runtime")
      return()
    endif()
  endforeach()
  set_property(DIRECTORY ${directory} PROPERTY EXCLUDE_FROM_ALL ON)
endfunction()

# A deferred call reads variables only when it runs.
cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
  CALL sdt_private_exclude_unless_linked [[${PROJECT_SOURCE_DIR}]])")
