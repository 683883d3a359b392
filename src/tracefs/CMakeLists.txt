sdt_module(tracefs
  SOURCES event_names.cpp event_plan.cpp fetch.cpp registry.cpp session.cpp tracefs.cpp
  USES sdt_catalog)
