tf2onnx_folder(base ir loader/onnx onnx_ops onnx_ops/formulas)
