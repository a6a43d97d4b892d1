find_package(GTest REQUIRED CONFIG)

add_executable(unit_tests
  api/handler_test.cc
  base/atomic_file_test.cc
  base/text_test.cc
  emitter/onnx/strict_inference_test.cc
  harness/ir_text.cc
  handlers/lowering_test.cc
  ir/element_test.cc
  ir/graph_test.cc
  ir/type_test.cc
  legalize/onnx/legalize_test.cc
  legalize/onnx/passes_test.cc
  legalize/spelling/own_ranges_test.cc
  legalize/quantize/plan_test.cc
  legalize/spelling/spelling_test.cc
  legalize/tflite/gaps_test.cc
  legalize/tflite/integer_kernels_test.cc
  loader/tensorflow/checkpoint_test.cc
  loader/tensorflow/graph_importer_test.cc
  loader/tensorflow/sorted_table_test.cc
  onnx_ops/builder_test.cc
  optimizer/cleanup/passes_test.cc
  optimizer/fusion/passes_test.cc
  optimizer/layout/passes_test.cc
  optimizer/loops/passes_test.cc
  optimizer/moves/passes_test.cc
  optimizer/optimizer_test.cc)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE tf2onnx tf2onnx_proto Crc32c::crc32c Snappy::snappy
  ONNX::onnx ONNX::onnx_proto GTest::gmock GTest::gtest_main)
# Test code is quicker to compile than to optimize.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit_tests COMMAND unit_tests)

add_executable(library_user harness/library_user.cc)
target_link_libraries(library_user PRIVATE tf2onnx)
target_compile_options(library_user PRIVATE -O0)

add_subdirectory(fuzz)

add_library(fault_injector MODULE harness/fault_injector.cc)
target_link_libraries(fault_injector PRIVATE ${CMAKE_DL_LIBS})

# Never built here, but this way the linter learns their flags.
file(GLOB examples "${PROJECT_SOURCE_DIR}/examples/cpp/*.cc")
add_library(examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples PRIVATE tf2onnx)
