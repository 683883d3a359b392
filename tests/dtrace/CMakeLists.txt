sdt_tests(dtrace SOURCES compat_test.cpp dtrace_test.cpp
          USES sdt_provider_test_support sdt_dtrace NEEDS sdt-attach sdt-dtrace)
