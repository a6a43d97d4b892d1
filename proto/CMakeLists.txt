add_library(tf2onnx_proto STATIC tf_checkpoint.proto tf_graph.proto tf_saved_model.proto
  tf_tensor.proto)
protobuf_generate(TARGET tf2onnx_proto IMPORT_DIRS "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tf2onnx_proto PUBLIC protobuf::libprotobuf)
target_include_directories(tf2onnx_proto
  SYSTEM PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
# The generated files define the same static names.
set_target_properties(tf2onnx_proto PROPERTIES UNITY_BUILD OFF)

# tflite_generated.h reads, writes and verifies TFLite files.
add_custom_command(OUTPUT tflite_generated.h DEPENDS tflite.fbs
  COMMAND flatbuffers::flatc --cpp --scoped-enums "${CMAKE_CURRENT_SOURCE_DIR}/tflite.fbs")
add_library(tf2onnx_tflite_schema INTERFACE tflite_generated.h)
target_link_libraries(tf2onnx_tflite_schema INTERFACE flatbuffers::flatbuffers)
target_include_directories(tf2onnx_tflite_schema
  SYSTEM INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
