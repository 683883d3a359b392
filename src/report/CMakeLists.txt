# Separate libraries, so that a command links only what it prints.
sdt_module(report
  SOURCES json.cpp table.cpp
  USES sdt_base)

sdt_module(trace_report
  SOURCES doubts.cpp event_json.cpp event_text.cpp prometheus.cpp summary.cpp summary_json.cpp
          summary_text.cpp timeline.cpp values.cpp
  USES sdt_report sdt_query)

sdt_module(annotate
  SOURCES annotate.cpp
  USES sdt_report sdt_query)

sdt_module(listing
  SOURCES listing_json.cpp listing_table.cpp
  USES sdt_report sdt_process)
