tf2onnx_folder(ir onnx_ops optimizer/cleanup)
