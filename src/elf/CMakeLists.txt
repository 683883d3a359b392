sdt_module(elf
  SOURCES elf_file.cpp markers.cpp notes.cpp operand_symbols.cpp semaphore_layout.cpp symbols.cpp
  USES sdt_site
  PRIVATE PkgConfig::libelf)
