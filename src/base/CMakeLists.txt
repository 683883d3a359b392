sdt_module(base
  SOURCES byte_reader.cpp error.cpp files.cpp messages.cpp output.cpp text.cpp tooling.cpp
  USES fmt::fmt)
