# A test of a page has `USES sdt_page_runner NEEDS products`.
add_library(sdt_page_runner STATIC comparison.cpp page.cpp runner.cpp shell.cpp)
target_compile_options(sdt_page_runner PRIVATE ${SDT_WARNINGS})
target_link_libraries(sdt_page_runner PUBLIC sdt_test_support)

sdt_tests(pages SOURCES recipes_test.cpp runner_test.cpp USES sdt_page_runner NEEDS products)
