tf2onnx_folder(base ir onnx_ops optimizer/cleanup optimizer/fusion optimizer/layout optimizer/loops)
