# Separate libraries, so that a command links only what it prints.
sdt_module(report
  SOURCES json_document.cpp json_writer.cpp table.cpp
  USES sdt_base nlohmann_json::nlohmann_json)

sdt_module(trace_report
  SOURCES annotate.cpp call_lines.cpp call_nesting.cpp call_tree.cpp doubts.cpp event_json.cpp
          event_text.cpp flame_graph.cpp flame_script.cpp json_lines.cpp prometheus.cpp short_names.cpp shown_values.cpp
          slice_nesting.cpp summary.cpp summary_text.cpp timeline.cpp timeline_size.cpp
          values.cpp
  USES sdt_report sdt_query)

sdt_module(listing
  SOURCES listing_json.cpp listing_table.cpp
  USES sdt_report sdt_site)
