find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# These are used as headers only. Distributions differ in whether they ship CMake packages for them.
add_library(gpuwhy_headers INTERFACE)
foreach(header CLI/CLI.hpp fmt/format.h nlohmann/json.hpp tl/expected.hpp toml++/toml.h utf8cpp/utf8.h)
  string(MAKE_C_IDENTIFIER "GPUWHY_INCLUDE_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(gpuwhy_headers SYSTEM INTERFACE ${${folder}})
endforeach()

pkg_check_modules(GPUWHY_LINKED REQUIRED liblz4 libzstd zlib re2 yaml-cpp)
target_include_directories(gpuwhy_headers SYSTEM INTERFACE ${GPUWHY_LINKED_INCLUDE_DIRS})

# A static binary can be copied to any distribution. Fall back to a dynamic one where an archive is
# missing, the C library's included.
set(GPUWHY_LIBRARIES ${GPUWHY_LINKED_LINK_LIBRARIES})
set(GPUWHY_STATIC_FLAG)
if(GPUWHY_STATIC)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES -static ${GPUWHY_LINKED_STATIC_LDFLAGS})
  check_cxx_source_compiles("int main() {}" GPUWHY_CAN_LINK_STATICALLY)
  unset(CMAKE_REQUIRED_LIBRARIES)
  if(GPUWHY_CAN_LINK_STATICALLY)
    set(GPUWHY_LIBRARIES ${GPUWHY_LINKED_STATIC_LDFLAGS})
    set(GPUWHY_STATIC_FLAG -static)
  else()
    message(STATUS "Static archives are missing: linking dynamically")
  endif()
endif()

# Optional: without it zlib unpacks wheels and images, at about half the speed. Debian has no archive
# of it, so need_isal in scripts/lib.sh builds one.
if(NOT CMAKE_CROSSCOMPILING)
  set(names libisal.a)
  if(NOT GPUWHY_STATIC_FLAG)
    list(APPEND names isal)
  endif()
  find_library(GPUWHY_ISAL_LIBRARY NAMES ${names} HINTS $ENV{GPUWHY_ISAL}/lib)
  find_path(GPUWHY_ISAL_INCLUDE isa-l/igzip_lib.h HINTS $ENV{GPUWHY_ISAL}/include)
endif()
