tf2onnx_folder(base ir libdeflate::libdeflate_shared miniz::miniz protobuf::libprotobuf)
