tf2onnx_folder(base ir loader onnx_ops protobuf::libprotobuf flatbuffers::flatbuffers miniz::miniz)
