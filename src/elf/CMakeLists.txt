sdt_module(elf
  SOURCES argument_notes.cpp elf_file.cpp markers.cpp notes.cpp operand_symbols.cpp
          semaphore_layout.cpp switches.cpp symbols.cpp
  USES sdt_site
  PRIVATE PkgConfig::libelf)
