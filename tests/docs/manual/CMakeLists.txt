sdt_tests(manual SOURCES commands_test.cpp help_test.cpp links_test.cpp
          USES sdt_page_runner NEEDS products)
