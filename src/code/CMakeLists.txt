# Any host reads the code of every processor.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../arch/*/code/*.cpp)
sdt_module(code SOURCES ${sources} USES sdt_dwarf PRIVATE PkgConfig::capstone Zydis::Zydis fmt::fmt)
