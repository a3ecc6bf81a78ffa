# Cross-builds for AArch64 on Debian, against the libraries that tools/matrix/fetch-sysroot has unpacked in TW_SYSROOT.
# The tests run under QEMU.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_SYSROOT ${TW_SYSROOT})
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TW_SYSROOT)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# A processor with NEON alone. QEMU's `max` adds SVE and signed return addresses, and is much slower.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L ${TW_SYSROOT})

# MPI's compiler wrapper and pkg-config would answer for the host. The host's launcher starts the emulated ranks.
set(MPI_SKIP_COMPILER_WRAPPER ON)
set(ENV{PKG_CONFIG_LIBDIR} ${TW_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(MPI_CXX_HEADER_DIR ${TW_SYSROOT}/usr/include/aarch64-linux-gnu/mpich CACHE PATH "")
set(MPI_CXX_LIB_NAMES mpich CACHE STRING "")
set(MPI_mpich_LIBRARY ${TW_SYSROOT}/usr/lib/aarch64-linux-gnu/libmpich.so.12 CACHE FILEPATH "")
set(MPI_EXECUTABLE_SUFFIX .mpich)
