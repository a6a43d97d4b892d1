add_executable(tf2onnx-cpp
  command_line.cc completion.cc console.cc flags.cc main.cc progress_bar.cc quantized_rows.cc summaries.cc verdicts.cc)
target_include_directories(tf2onnx-cpp PRIVATE ..)
target_link_libraries(tf2onnx-cpp
  PRIVATE tf2onnx CLI11::CLI11 spdlog::spdlog absl::log_globals absl::str_format)
target_compile_definitions(tf2onnx-cpp PRIVATE
  "TF2ONNX_LIBRARIES=\"ONNX ${ONNX_VERSION}, Protocol Buffers ${Protobuf_VERSION}, Abseil ${absl_VERSION}\"")
if(TF2ONNX_USE_MIMALLOC)
  target_sources(tf2onnx-cpp PRIVATE allocator.cc)
  set_source_files_properties(allocator.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(tf2onnx-cpp PRIVATE mimalloc)
endif()
