sdt_module(hit SOURCES host.c)
target_compile_options(sdt_hit PRIVATE -fno-strict-aliasing ${SDT_SANITIZER_FLAGS})
