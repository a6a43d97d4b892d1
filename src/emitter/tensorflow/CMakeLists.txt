tf2onnx_folder(base emitter ir loader/tensorflow tf_ops tf2onnx_proto)
