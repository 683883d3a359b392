# What each command does, once its flags are read.
file(GLOB lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(directory ${list} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
