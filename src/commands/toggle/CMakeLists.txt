sdt_module(toggle_command
  SOURCES controls.cpp status.cpp toggle.cpp
  USES sdt_catalog sdt_report)
