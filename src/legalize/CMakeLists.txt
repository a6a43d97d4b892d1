tf2onnx_folder(base ir)
tf2onnx_optimize_fully(halved_tensor.cc magnitudes.cc)
