# A toolchain file: builds for AArch64 with Debian's cross compiler, against the arm64 packages that
# scripts/sysroot has unpacked in SDT_SYSROOT. `./dev cross aarch64` uses it.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SDT_SYSROOT)
set(CMAKE_SYSROOT ${SDT_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SDT_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${SDT_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${SDT_SYSROOT}/usr/share/pkgconfig)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${SDT_SYSROOT})
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
