# SDT_SANITIZE: our C++ under ASan and UBSan, with the coverage that libFuzzer needs.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "SDT_SANITIZE needs clang; use ./dev sanitize")
endif()
set(SDT_SANITIZER_FLAGS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
    -gline-tables-only)
list(JOIN SDT_SANITIZER_FLAGS " " flags)
string(APPEND CMAKE_CXX_FLAGS " ${flags} -D_GLIBCXX_ASSERTIONS")
# Unoptimised and a module at a time, it builds in a fraction of the time.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
