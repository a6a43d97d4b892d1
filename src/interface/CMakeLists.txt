tf2onnx_folder(base ir loader tf_ops)
