if(TARGET catalog_fixtures)
  sdt_tests(catalog
    SOURCES hazards_test.cpp hostile_test.cpp modules_test.cpp
    NEEDS catalog_fixtures sdt-attach sdt-list sdt-toggle sdt-trace)
endif()
