tf2onnx_folder(base ir legalize loader onnx_ops protobuf::libprotobuf tf2onnx_tflite_schema
  miniz::miniz)
