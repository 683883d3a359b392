sdt_tests(aarch64
  SOURCES ../../../commands/trace/engines.cpp ../../../commands/trace/traced_shop.cpp
          attaching_test.cpp code_test.cpp programs_test.cpp
  NEEDS aarch64_fixtures questions_shop sdt-edition sdt-trace)
