sdt_module(catalog
  SOURCES attachable.cpp selector.cpp
  USES sdt_process)
