tf2onnx_folder(ir legalize/spelling onnx_ops)
