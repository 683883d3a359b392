sdt_module(trace
  SOURCES aggregator.cpp binder.cpp evaluator.cpp filter.cpp filter_tokens.cpp histogram.cpp
          open_starts.cpp planner.cpp typed_test.cpp
  USES sdt_base sdt_catalog)
add_subdirectory(kernel)
add_subdirectory(inprocess)
