tf2onnx_folder(base handlers ir onnx_ops onnx_ops/formulas)
