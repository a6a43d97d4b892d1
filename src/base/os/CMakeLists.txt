tf2onnx_folder()
