if(SDT_HOST STREQUAL other)
  sdt_module(inprocess SOURCES other_hosts/inprocess_engine.cpp USES sdt_source)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp attach/*.cpp ${SDT_HOST_SOURCES}/inprocess/*.cpp)
sdt_module(inprocess SOURCES ${sources} USES sdt_source sdt_stack Threads::Threads PRIVATE Zydis::Zydis)

file(RELATIVE_PATH agent_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/sdt)
target_compile_definitions(sdt_inprocess PRIVATE SDT_AGENT_FROM_BINDIR="${agent_from_bindir}")

add_subdirectory(agent)
add_dependencies(sdt_inprocess sdt_agent)
