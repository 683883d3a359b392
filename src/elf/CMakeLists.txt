sdt_module(elf
  SOURCES argument_notes.cpp elf_file.cpp markers.cpp notes.cpp operand_symbols.cpp
          semaphore_layout.cpp switches.cpp symbols.cpp
  USES sdt_site
  PRIVATE PkgConfig::libelf stdc++ supc++)  # in this order, only the demangler comes from supc++

# What function probes need to know of a file.
sdt_module(elf_functions
  SOURCES call_frames.cpp debug_file.cpp debug_info.cpp dwarf_classes.cpp dwarf_dies.cpp
          dwarf_file.cpp dwarf_prototypes.cpp dwarf_types.cpp dynamic_symbols.cpp
          functions.cpp stored_pointers.cpp symbol_versions.cpp unwind_table.cpp
  USES sdt_elf
  PRIVATE PkgConfig::libdw PkgConfig::libelf ZLIB::ZLIB)
