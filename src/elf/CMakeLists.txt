sdt_module(elf
  SOURCES elf_file.cpp markers.cpp notes.cpp operand_symbols.cpp semaphore_layout.cpp switches.cpp
          symbols.cpp
  USES sdt_site
  PRIVATE PkgConfig::libelf)
