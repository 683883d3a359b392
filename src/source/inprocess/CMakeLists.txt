file(GLOB sources CONFIGURE_DEPENDS *.cpp attach/*.cpp)
sdt_module(inprocess SOURCES ${sources} USES sdt_source sdt_stack Threads::Threads PRIVATE Zydis::Zydis)

file(RELATIVE_PATH agent_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/sdt)
target_compile_definitions(sdt_inprocess PRIVATE SDT_AGENT_FROM_BINDIR="${agent_from_bindir}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_subdirectory(agent)
  add_dependencies(sdt_inprocess sdt_agent)
endif()
