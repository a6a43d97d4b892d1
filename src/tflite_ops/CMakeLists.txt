tf2onnx_folder(ir tf_ops flatbuffers::flatbuffers)
