sdt_module(process
  SOURCES mappings.cpp memory.cpp modules.cpp pid.cpp semaphores.cpp
  USES sdt_elf)
