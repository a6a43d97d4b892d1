find_package(GTest REQUIRED CONFIG)

add_executable(unit_tests
  base/text_test.cc)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE tf2onnx tf2onnx_proto GTest::gmock GTest::gtest_main)
# Test code is quicker to compile than to optimize.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit_tests COMMAND unit_tests)
