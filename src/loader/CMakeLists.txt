tf2onnx_folder(base ir miniz::miniz protobuf::libprotobuf)
