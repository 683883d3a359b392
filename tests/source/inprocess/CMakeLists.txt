sdt_tests(rings SOURCES rings_test.cpp USES sdt_inprocess LABEL unit)
if(TARGET sdt_agent)
  sdt_tests(guest SOURCES guest_test.cpp NEEDS sdt-trace inprocess_fixtures LABEL engine)
endif()
