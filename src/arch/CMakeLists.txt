file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
sdt_module(arch SOURCES ${sources} USES sdt_site sdt_provider PRIVATE sdt_hit)
