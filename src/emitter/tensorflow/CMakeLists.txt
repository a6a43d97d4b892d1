tf2onnx_folder(base emitter ir legalize/tensorflow loader loader/tensorflow tf_ops tf2onnx_proto)
