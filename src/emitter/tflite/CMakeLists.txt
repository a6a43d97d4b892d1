tf2onnx_folder(base emitter ir tf_ops flatbuffers::flatbuffers)
