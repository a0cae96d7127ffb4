# Cross-builds for 64-bit Arm against Debian's multiarch packages, and runs the tests under QEMU.
# It uses GCC, unless CMAKE_C_COMPILER and CMAKE_CXX_COMPILER name Clang.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc CACHE STRING "The C compiler")
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++ CACHE STRING "The C++ compiler")
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(PKG_CONFIG_EXECUTABLE aarch64-linux-gnu-pkg-config CACHE STRING "pkg-config for the target")

# A CPU with i8mm and bf16, but no SVE or pointer authentication, which QEMU emulates slowly.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu max,sve=off,pauth=off)
