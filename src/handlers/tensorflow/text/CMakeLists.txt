tf2onnx_folder(handlers ir onnx_ops tf_ops)
