tf2onnx_folder(base handlers ir normalize/control_flow onnx_ops tf_ops)
