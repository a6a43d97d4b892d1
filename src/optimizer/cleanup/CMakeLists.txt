tf2onnx_folder(base ir onnx_ops onnx_ops/formulas optimizer/algebra)
