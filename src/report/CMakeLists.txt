# Two libraries, so that a command links only what it prints.
sdt_module(report
  SOURCES json.cpp table.cpp
  USES sdt_base)
