tf2onnx_folder(base handlers ir loader/onnx onnx_ops onnx_ops/formulas)
