sdt_tests(switch SOURCES switch_set_test.cpp switch_toggle_test.cpp
          USES sdt_process NEEDS sdt-toggle switch_fixtures)
if(SDT_HOST STREQUAL x86_64)
  target_sources(switch_test PRIVATE switch_build_test.cpp)
  target_link_libraries(switch_test PRIVATE sdt_provider_test_support)
endif()
