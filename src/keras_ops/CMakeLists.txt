tf2onnx_folder(base ir)
