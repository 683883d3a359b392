sdt_module(catalog
  SOURCES attachable.cpp function_arguments.cpp function_names.cpp function_probes.cpp
          function_sites.cpp selector.cpp stray_notes.cpp
  USES sdt_code sdt_process)
