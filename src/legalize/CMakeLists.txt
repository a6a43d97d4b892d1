tf2onnx_folder(base ir onnx_ops)
tf2onnx_optimize_fully(halved_tensor.cc magnitudes.cc)
