sdt_tests(edition_formats SOURCES formats_test.cpp USES sdt_edition LABEL unit)
sdt_tests(edition SOURCES cpu_test.cpp run_test.cpp static_libraries_test.cpp twin_test.cpp
          USES sdt_edition
          NEEDS sdt-edition sdt-list sdt-attach sdt-trace twin_program sdt_runtime_static)
