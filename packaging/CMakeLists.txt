# What is installed. This folder can also be configured alone, to package a binary that is already
# built: -DGPUWHY_BINARY=FILE.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET gpuwhy)
  project(gpuwhy_packaging NONE)
  if(NOT EXISTS "${GPUWHY_BINARY}")
    message(FATAL_ERROR "GPUWHY_BINARY must name a built gpuwhy")
  endif()
  set(CMAKE_INSTALL_LIBDIR lib) # unused, but GNUInstallDirs cannot guess it with no compiler
endif()
include(GNUInstallDirs)
get_filename_component(root .. ABSOLUTE)

set(bin ${CMAKE_INSTALL_BINDIR})
set(share ${CMAKE_INSTALL_DATADIR})
set(man ${CMAKE_INSTALL_MANDIR})
if(SKBUILD)
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(share ${SKBUILD_DATA_DIR}/share)
  set(man ${share}/man)
else()
  install(FILES ${root}/LICENSE ${root}/NOTICE LGPL-2.1 DESTINATION ${share}/doc/gpuwhy)
endif()
set(GPUWHY_ZSH_FOLDER site-functions CACHE STRING "The folder of share/zsh for completions")

if(TARGET gpuwhy)
  install(TARGETS gpuwhy DESTINATION ${bin})
  set(binary $<TARGET_FILE:gpuwhy>)
else()
  string(REGEX MATCH "[.]exe$" ending "${GPUWHY_BINARY}")
  install(PROGRAMS ${GPUWHY_BINARY} DESTINATION ${bin} RENAME gpuwhy${ending})
  set(binary ${GPUWHY_BINARY})
endif()
if(WIN32 OR GPUWHY_BINARY MATCHES "[.]exe$")
  return() # the rest is for Unix's shells and for `configure`
endif()
install(FILES ${root}/cmake/GpuWhyConfig.cmake DESTINATION ${share}/cmake/GpuWhy)

# The man page and the completions are made from the binary's --help, so it must be able to run.
find_package(Python 3.9 QUIET COMPONENTS Interpreter)
if(NOT Python_FOUND OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  message(STATUS "No man page or completions: they need Python, and in a cross build an emulator")
  return()
endif()
set(made ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB generator CONFIGURE_DEPENDS manuals/*.*)
add_custom_command(
  OUTPUT gpuwhy.1 gpuwhy.bash _gpuwhy gpuwhy.fish
  COMMAND Python::Interpreter -B -m manuals ${made} ${CMAKE_CROSSCOMPILING_EMULATOR} ${binary}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${binary} ${generator}
  COMMENT "Writing the man page and the completions"
  VERBATIM)
add_custom_target(manuals ALL DEPENDS gpuwhy.1)
# A build of the gpuwhy target alone can be installed too.
install(FILES ${made}/gpuwhy.1 DESTINATION ${man}/man1 OPTIONAL)
install(FILES ${made}/gpuwhy.bash DESTINATION ${share}/bash-completion/completions
        RENAME gpuwhy OPTIONAL)
install(FILES ${made}/_gpuwhy DESTINATION ${share}/zsh/${GPUWHY_ZSH_FOLDER} OPTIONAL)
install(FILES ${made}/gpuwhy.fish DESTINATION ${share}/fish/vendor_completions.d OPTIONAL)
