tf2onnx_folder(base emitter ir loader onnx_ops ONNX::onnx ONNX::onnx_proto)
