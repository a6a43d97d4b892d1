tf2onnx_folder(base ir loader onnx_ops tf_ops tf2onnx_proto protobuf::libprotobuf absl::cord
  Snappy::snappy)
