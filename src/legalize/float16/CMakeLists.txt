tf2onnx_folder(base ir legalize legalize/onnx onnx_ops)
