tf2onnx_folder(ir onnx_ops onnx_ops/formulas)
