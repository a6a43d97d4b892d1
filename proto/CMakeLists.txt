add_library(tf2onnx_proto STATIC tf_checkpoint.proto tf_graph.proto tf_saved_model.proto
  tf_tensor.proto xla_data.proto)
protobuf_generate(TARGET tf2onnx_proto IMPORT_DIRS "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tf2onnx_proto PUBLIC protobuf::libprotobuf)
target_include_directories(tf2onnx_proto
  SYSTEM PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
# The generated files define the same static names.
set_target_properties(tf2onnx_proto PROPERTIES UNITY_BUILD OFF)

# These read, write and verify TFLite files. tflite_bfbs_generated.h holds the schema itself.
set(schemas tflite.fbs tflite_metadata.fbs)
list(TRANSFORM schemas PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(headers tflite_generated.h tflite_bfbs_generated.h tflite_metadata_generated.h)
add_custom_command(OUTPUT ${headers} DEPENDS ${schemas}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --schema --binary --bfbs-gen-embed ${schemas})
add_library(tf2onnx_tflite_schema INTERFACE ${headers})
target_link_libraries(tf2onnx_tflite_schema INTERFACE flatbuffers::flatbuffers)
target_include_directories(tf2onnx_tflite_schema
  SYSTEM INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
