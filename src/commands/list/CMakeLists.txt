sdt_module(list_command
  SOURCES list.cpp
  USES sdt_catalog sdt_listing)
