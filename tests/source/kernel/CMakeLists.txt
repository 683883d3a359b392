if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  sdt_tests(kernel_engine
    SOURCES files_test.cpp limits_test.cpp reach_test.cpp semaphores_test.cpp stacks_test.cpp
            targets_test.cpp tracing.cpp values_test.cpp
    NEEDS sdt-list sdt-trace kernel_fixtures marker_fixtures
    LABEL engine)
  sdt_tests(kernel_harm SOURCES harm_test.cpp tracing.cpp NEEDS sdt-list sdt-trace kernel_fixtures
            LABEL engine SERIAL)
  sdt_tests(kernel_offsets SOURCES kernel_offsets_test.cpp USES sdt_kernel PkgConfig::libbpf
            LABEL unit)
endif()
