tf2onnx_folder(base ir tf_ops)
