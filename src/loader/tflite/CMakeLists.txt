tf2onnx_folder(base ir loader onnx_ops tf_ops tflite_ops tf2onnx_proto tf2onnx_tflite_schema
  protobuf::libprotobuf)
