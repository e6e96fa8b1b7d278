cmake_minimum_required(VERSION 3.22)
project(gpuwhy VERSION 0.1.0 LANGUAGES CXX)

option(GPUWHY_STATIC "Link statically where the archives are installed" ON)
option(GPUWHY_TESTS "Build the unit tests" OFF)
option(GPUWHY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Members left out of an initializer are meant to take their defaults.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC bug 105329: false alarms on "text" + std::string
endif()

if(GPUWHY_WERROR)
  add_compile_options(-Werror)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Unity.cmake)

set(other_systems_folders "base/windows|gather/host/win32")
if(WIN32)
  set(other_systems_folders "base/posix")
endif()

# Each folder of src/ is a library that may include only the folders named here.
# scripts/check-layers reads these lines.
function(gpuwhy_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/(${other_systems_folders})/")
  add_library(gpuwhy_${name} STATIC ${sources})
  list(TRANSFORM ARGN PREPEND gpuwhy_)
  target_link_libraries(gpuwhy_${name} PUBLIC ${ARGN})
  target_precompile_headers(gpuwhy_${name} REUSE_FROM gpuwhy_precompiled)
  gpuwhy_unite(gpuwhy_${name} ${sources})
endfunction()

gpuwhy_layer(base)
gpuwhy_layer(model base)
gpuwhy_layer(formats base model)
gpuwhy_layer(tree base model formats)
gpuwhy_layer(catalog base model)
gpuwhy_layer(gather base model formats tree catalog)
gpuwhy_layer(judge base model catalog)
gpuwhy_layer(run base model)
gpuwhy_layer(report base model)
gpuwhy_layer(cli base model formats tree catalog gather judge run report)

# It has the same overloads as html.cpp.
set_source_files_properties(src/report/markdown.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(gpuwhy_base PUBLIC src)
target_link_libraries(gpuwhy_base PUBLIC gpuwhy_headers Threads::Threads ${GPUWHY_LIBRARIES})
target_compile_definitions(gpuwhy_cli PRIVATE GPUWHY_VERSION="${PROJECT_VERSION}")
gpuwhy_embed(gpuwhy_catalog embedded_tables data/*.tsv)
gpuwhy_embed(gpuwhy_run embedded_scripts src/run/scripts/*.py)

if(GPUWHY_ISAL_LIBRARY AND GPUWHY_ISAL_INCLUDE)
  target_compile_definitions(gpuwhy_formats PRIVATE GPUWHY_HAS_ISAL)
  target_include_directories(gpuwhy_formats SYSTEM PRIVATE ${GPUWHY_ISAL_INCLUDE})
  target_link_libraries(gpuwhy_formats PRIVATE ${GPUWHY_ISAL_LIBRARY})
endif()

if(WIN32)
  target_link_libraries(gpuwhy_gather PRIVATE cfgmgr32 setupapi)
endif()

add_executable(gpuwhy src/main.cpp)
target_link_libraries(gpuwhy PRIVATE gpuwhy_cli)
target_link_options(gpuwhy PRIVATE -Wl,--gc-sections ${GPUWHY_STATIC_FLAG})
add_subdirectory(packaging)

if(GPUWHY_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
