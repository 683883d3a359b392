# String instructions would obey the program's direction flag.
target_compile_options(sdt_agent PRIVATE $<$<C_COMPILER_ID:GNU>:-mstringop-strategy=unrolled_loop>)
