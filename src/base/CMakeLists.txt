sdt_module(base
  SOURCES byte_reader.cpp error.cpp files.cpp messages.cpp output.cpp text.cpp tooling.cpp
          workshop.cpp
  USES fmt::fmt)
