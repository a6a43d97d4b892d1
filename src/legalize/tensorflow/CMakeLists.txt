tf2onnx_folder(ir legalize legalize/spelling onnx_ops)
