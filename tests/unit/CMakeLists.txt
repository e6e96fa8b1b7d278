find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/posix_test.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/win32_test.cpp$")
endif()
add_executable(unit_tests ${sources})
gpuwhy_unite(unit_tests ${sources})
set_source_files_properties(win32_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # windows.h
target_compile_options(unit_tests PRIVATE -O0) # they run in a second; compiling them is what takes time
target_link_libraries(unit_tests PRIVATE gpuwhy_cli GTest::gtest_main)
add_test(NAME unit_tests COMMAND unit_tests)
