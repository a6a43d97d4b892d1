tf2onnx_folder(base interface ir onnx_ops onnx_ops/formulas tf_ops)
