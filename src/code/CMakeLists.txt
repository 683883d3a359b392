sdt_module(code
  SOURCES body.cpp entry.cpp exits.cpp flow_graph.cpp hazard.cpp implementations.cpp
          indirect_jumps.cpp instruction.cpp jump_values.cpp operands.cpp program.cpp
          result_use.cpp
  USES sdt_elf_functions
  PRIVATE Zydis::Zydis fmt::fmt)
