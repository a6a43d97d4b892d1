tf2onnx_folder(base emitter ir legalize/float16 legalize/onnx loader onnx_ops optimizer ONNX::onnx
  ONNX::onnx_proto)
