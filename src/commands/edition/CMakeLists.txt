sdt_module(edition_command
  SOURCES edition.cpp list.cpp make.cpp use.cpp
  PRIVATE sdt_edition sdt_elf sdt_report)
