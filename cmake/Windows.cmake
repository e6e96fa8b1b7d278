# Debian's mingw-w64, with the libraries that need_windows in scripts/lib.sh builds.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
# A folder's one object file has more sections than plain COFF can number.
set(CMAKE_CXX_FLAGS_INIT -Wa,-mbig-obj)
# The stack is as large as on Linux, which the parsers' limits on nesting allow for.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -Wl,--stack,8388608")

set(GPUWHY_WINDOWS_SYSROOT $ENV{GPUWHY_WINDOWS_SYSROOT} CACHE PATH "Where those libraries are")
set(CMAKE_FIND_ROOT_PATH ${GPUWHY_WINDOWS_SYSROOT})
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${GPUWHY_WINDOWS_SYSROOT}/lib/pkgconfig)
