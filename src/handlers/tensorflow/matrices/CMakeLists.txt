tf2onnx_folder(handlers ir onnx_ops onnx_ops/formulas)
