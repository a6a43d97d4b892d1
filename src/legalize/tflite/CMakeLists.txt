tf2onnx_folder(legalize/spelling onnx_ops/formulas)
