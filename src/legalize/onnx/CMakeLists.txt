tf2onnx_folder(base ir legalize onnx_ops onnx_ops/formulas optimizer/algebra optimizer/fusion)
tf2onnx_embed(kernels.txt)
tf2onnx_embed(missing_kernels.txt)
