sdt_module(attach_command
  SOURCES add.cpp attach.cpp remove.cpp
  USES sdt_tracefs sdt_report)
