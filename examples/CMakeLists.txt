add_executable(shop shop.c)
target_link_libraries(shop PRIVATE sdt::provider)
target_compile_options(shop PRIVATE ${SDT_WARNINGS})
set_target_properties(shop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
