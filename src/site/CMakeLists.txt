sdt_module(site
  SOURCES argument.cpp description.cpp folding.cpp machine.cpp operand_arm.cpp operand_displaced.cpp
          operand_syntax.cpp operand_x86.cpp operands.cpp registers.cpp signature.cpp site.cpp
  USES sdt_base)
