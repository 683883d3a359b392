sdt_module(catalog
  SOURCES selector.cpp
  USES sdt_process)
