tf2onnx_folder(base handlers handlers/onnx ir onnx_ops onnx_ops/formulas)
