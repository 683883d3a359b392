# The libraries that the commands are built on.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zydis 4 REQUIRED)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libdebuginfod REQUIRED libdebuginfod)  # only its header: it is loaded on demand
pkg_check_modules(liblzma REQUIRED IMPORTED_TARGET liblzma)
find_library(SDT_LIBIBERTY iberty REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.1)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
