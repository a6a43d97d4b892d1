tf2onnx_folder(base ir loader loader/tensorflow onnx_ops tf_ops tf2onnx_proto protobuf::libprotobuf)
