sdt_module(process
  SOURCES command.cpp command_modules.cpp family.cpp mappings.cpp memory.cpp modules.cpp pid.cpp
          semaphores.cpp switches.cpp
  USES sdt_elf)
