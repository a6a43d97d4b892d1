tf2onnx_folder(base ir optimizer/cleanup optimizer/fusion optimizer/layout optimizer/loops)
