tf2onnx_folder(base handlers interface ir normalize/control_flow onnx_ops tf_ops)
