find_package(Threads REQUIRED)

add_executable(shop shop.c)
add_executable(example_server server.cpp)
set_target_properties(example_server PROPERTIES OUTPUT_NAME server)
# The README reads its values by name, which needs DWARF.
target_compile_options(example_server PRIVATE -g)
target_link_libraries(example_server PRIVATE Threads::Threads)
foreach(example shop example_server)
  target_link_libraries(${example} PRIVATE sdt::provider)
  target_compile_options(${example} PRIVATE ${SDT_WARNINGS})
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

# Beside the manual, which links to them.
install(FILES shop.c server.cpp DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
