tf2onnx_folder(base ir onnx_ops optimizer/algebra)
