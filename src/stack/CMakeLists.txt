sdt_module(stack
  SOURCES frame_rules.cpp module_code.cpp unwinder.cpp vdso.cpp
  USES sdt_process
  PRIVATE PkgConfig::libdw)
