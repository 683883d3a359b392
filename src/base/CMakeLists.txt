sdt_module(base
  SOURCES byte_reader.cpp error.cpp files.cpp messages.cpp text.cpp
  USES fmt::fmt)
