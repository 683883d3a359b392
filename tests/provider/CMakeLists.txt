add_library(sdt_provider_test_support STATIC compile.cpp observe.cpp toolchains.cpp)
target_compile_options(sdt_provider_test_support PRIVATE ${SDT_WARNINGS})
target_link_libraries(sdt_provider_test_support PUBLIC sdt_test_support sdt_elf)

sdt_tests(argument_notes SOURCES argument_notes_test.cpp USES sdt_elf LABEL unit)
sdt_tests(provider SOURCES header_test.cpp judges_test.cpp matrix_test.cpp values_test.cpp
          written_test.cpp
          USES sdt_provider_test_support NEEDS sdt-attach sdt-trace shop)
