file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
sdt_module(arch SOURCES ${sources} USES sdt_site sdt_provider PRIVATE sdt_hit)
