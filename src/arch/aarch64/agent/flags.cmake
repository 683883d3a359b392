# Atomics out of line need libc to start them. entry.S leaves x18 to the program. An agent that is
# injected is on no guarded page, and a signature would only cost time.
target_compile_options(sdt_agent PRIVATE -mno-outline-atomics -ffixed-x18 -mbranch-protection=none)
target_link_options(sdt_agent PRIVATE LINKER:-z,max-page-size=65536)
target_link_libraries(sdt_agent PRIVATE gcc)  # for __builtin___clear_cache
